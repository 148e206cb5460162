#pragma once

#include <string>
#include <vector>

#include "evaluate/local.h"

namespace hone {

// A result whose verdict is known beforehand, if a problem's generator and checker are sound.
struct Trial {
  std::string name;
  bool must_pass = false;
  Verdict verdict;

  [[nodiscard]] bool ok() const { return must_pass ? is_correct(verdict.outcome) : verdict.outcome == Outcome::wrong; }
};

// Judges the starting kernels, and then a right result that is spoilt in several ways. That result is the reference's
// if the problem has one in PyTorch, and else the general kernel's.
std::vector<Trial> self_test(const Problem& problem, LocalEvaluator& evaluator);

}  // namespace hone
