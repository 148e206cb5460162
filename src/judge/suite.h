#pragma once

#include <vector>

#include "core/problem.h"
#include "core/settings.h"
#include "measure/rules.h"

namespace hone {

// The cases of a problem that one kind of device runs.
class Suite {
 public:
  Suite(const Problem& problem, bool emulated);

  [[nodiscard]] const std::vector<Case>& benchmarks() const { return benchmarks_; }
  [[nodiscard]] const std::vector<Case>& small() const { return problem_.small; }

  // The benchmarks at a shape, or its first family where it does not score.
  [[nodiscard]] std::vector<Case> timed_at(const Shape& shape) const;

  // The full gate of a would-be champion of `shapes`: every family there, other batches and ragged sizes next to them,
  // the problem's tests, and the stress cases. Any shape that its plan accepts may be routed to it one day.
  [[nodiscard]] std::vector<Case> gate(const std::vector<Shape>& shapes) const;

  // One for each of the problem's stresses. Only their batch may differ from the shape's.
  [[nodiscard]] std::vector<Case> stress_cases(const Shape& shape) const;

  // For a kernel that declines all of the emulator's shapes: the full-size cases at batch 1, the smallest first.
  [[nodiscard]] std::vector<Case> single_matrices() const;

  [[nodiscard]] std::vector<Case> everything() const;

 private:
  const Problem& problem_;
  std::vector<Case> benchmarks_;
  std::vector<Case> tests_;
};

// The shape with its batch halved until its tensors take at most `bytes`, or until that would leave under `least`.
Shape cut_batch(const Problem& problem, Shape shape, size_t bytes, int64_t least = 1);

// Throws UsageError if a case of the emulator's would not fit in its memory.
Rules rules_for(const Problem& problem, const Settings& settings, bool emulated);

}  // namespace hone
