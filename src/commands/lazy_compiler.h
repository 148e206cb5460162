#pragma once

#include <memory>
#include <mutex>

#include "commands/project.h"

namespace hone {

// Compiles drafts for a device, and opens the compilers only once a draft needs them. It runs the draft's plan on the
// emulator, so it throws Error where that would have no sandbox.
class LazyCompiler : public DraftCompiler {
 public:
  LazyCompiler(Project& project, DeviceInfo device) : project_(project), device_(std::move(device)) {}

  Compilation compile(const Candidate& draft, const Shape& shape, bool with_listings) override;

 private:
  Project& project_;
  DeviceInfo device_;
  std::mutex mutex_;
  std::unique_ptr<DraftCompiler> opened_;
};

}  // namespace hone
