#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "support/stop.h"

namespace hone {

// Threads that are joined with their owner. An exception ends its own thread, and goes to `on_failure`.
class Lanes {
 public:
  using FailureHandler = std::function<void(const std::exception&)>;

  explicit Lanes(FailureHandler on_failure) : on_failure_(std::move(on_failure)) {}

  void start(int count, const std::function<void()>& work);

 private:
  FailureHandler on_failure_;
  std::vector<std::jthread> threads_;
};

// Calls `tick` on a thread of its own, at once and then after every `period`, until it is destroyed. `tick` must not
// throw.
class Ticker {
 public:
  Ticker(Seconds period, std::function<void()> tick);

 private:
  std::jthread thread_;
};

}  // namespace hone
