#pragma once

#include <optional>
#include <random>
#include <vector>

#include "measure/spoiling.h"
#include "measure/torch_reference.h"

namespace hone {

// The part of a self-test that needs only a problem's problem.py, and no kernel.
class ReferenceTrials {
 public:
  ReferenceTrials(const Problem& problem, bool on_gpu);

  // Whether the reference's own result passes, also after problem.py has been loaded again.
  Verdict check(const std::vector<Case>& cases);

  std::vector<Residual> spoil(const std::vector<Case>& cases);

  bool counts(const Case& stress_case);

  // The case's shape, or the largest one below it that a CPU solves in about a second and in little memory.
  std::optional<Shape> affordable_shape(Case input);

 private:
  Solved solve(const Case& input);
  Residual grade(const Shape& shape, Solved solved);

  const Problem& problem_;
  TorchReference reference_;
  std::random_device seeds_;
};

}  // namespace hone
