#pragma once

#include <vector>

#include "model/problem.h"

namespace hone {

// The cases of a problem that one kind of device runs.
class Suite {
 public:
  Suite(const Problem& problem, bool emulated);

  [[nodiscard]] const std::vector<Case>& benchmarks() const { return benchmarks_; }
  [[nodiscard]] const std::vector<Case>& small() const { return problem_.small; }

  // The full gate of a would-be champion of `shapes`: every family there, other batches and ragged sizes next to them,
  // and the problem's tests. Any shape that its plan accepts may be routed to it one day.
  [[nodiscard]] std::vector<Case> gate(const std::vector<Shape>& shapes) const;

  // For a kernel that declines all of the emulator's shapes: the full-size cases at batch 1, the smallest first.
  [[nodiscard]] std::vector<Case> single_matrices() const;

  [[nodiscard]] std::vector<Case> everything() const;

 private:
  const Problem& problem_;
  std::vector<Case> benchmarks_;
  std::vector<Case> tests_;
};

}  // namespace hone
