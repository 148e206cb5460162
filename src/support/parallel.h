#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "support/stop.h"

namespace hone {

// The cores that this process may use: those of its affinity mask, within the CPU quota of its control groups.
int core_count();

// The quota in whole cores, rounded up, of the groups that /proc/self/cgroup lists as `membership`, under `root`.
std::optional<int> cpu_quota(const std::string& root, const std::string& membership);

// Calls work(0) to work(count - 1) on up to `threads` threads. After a failure no further call starts, and the
// exception with the lowest index is rethrown.
template <typename Work>
void parallel_for(size_t count, int threads, const Work& work) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<size_t> next = 0;
  const auto drain = [&, stop = StopScope::current()] {
    const StopScope scope(stop);
    for (size_t i = next++; i < count; i = next++) {
      try {
        work(i);
      } catch (...) {
        failures[i] = std::current_exception();
        next = count;
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min(count, static_cast<size_t>(threads))) helpers.emplace_back(drain);
    drain();
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace hone
