#pragma once

#include <mutex>
#include <set>

#include "search/run_context.h"

namespace hone {

// Reads the hardware counters of the kernels that prompts show, and keeps them in the ledger. Threads may share it.
class Profiler {
 public:
  explicit Profiler(const RunContext& context) : context_(context) {}

  // True if the turn's kernel has no counters, and nobody has tried to read them. The caller is then to call read().
  bool claim(const Turn& turn);

  // Takes seconds on a GPU. False if there were none to read.
  bool read(const Turn& turn);

 private:
  const RunContext& context_;
  std::mutex mutex_;
  std::set<std::pair<AttemptId, Shape>> claimed_;
};

}  // namespace hone
