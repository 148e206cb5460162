#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/worker_evaluator.h"

namespace hone {

// A result whose verdict is known beforehand, if a problem's generator and checker are sound.
struct Trial {
  std::string name;
  bool must_pass = false;
  Verdict verdict;

  [[nodiscard]] bool ok() const { return must_pass ? is_correct(verdict.outcome) : verdict.outcome == Outcome::wrong; }
};

// A shape that a GPU would time, where there is none.
struct StandIn {
  Shape timed;
  std::optional<Shape> tested;  // the nearest at which results were spoilt, if this machine can afford any
};

struct SelfTest {
  std::vector<Trial> trials;
  std::vector<StandIn> stand_ins;
  std::vector<Stress> stresses;  // without those whose result a problem.py's reference is not sure of
};

// Judges the starting kernels, and then a right result that is spoilt in several ways, each of which must fail at every
// timed shape. That result is the reference's if the problem has one in PyTorch, and else the general kernel's.
SelfTest self_test(const Problem& problem, WorkerEvaluator& evaluator);

}  // namespace hone
