#pragma once

#include <memory>
#include <mutex>

#include "commands/project.h"

namespace hone {

// The emulator, for the drafts of a GPU's episodes. It starts only once a draft asks for it.
class LazyEmulator {
 public:
  explicit LazyEmulator(Project& project) : project_(project) {}

  // Throws Error if it cannot start, or would have no sandbox.
  DraftTester& operator()();

 private:
  Project& project_;
  std::mutex mutex_;
  std::unique_ptr<WorkerEvaluator> opened_;
};

}  // namespace hone
