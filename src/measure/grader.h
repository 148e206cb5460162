#pragma once

#include <optional>
#include <random>
#include <vector>

#include "measure/kernel_call.h"
#include "measure/torch_reference.h"

namespace hone {

// The problem's side of a call: it makes inputs, from secret seeds that are never used twice, and grades outputs.
class Grader {
 public:
  // With `torch`, that does both, in place of the problem's plans.
  Grader(const ProblemDevice& on, TorchReference* torch);

  // For a draft. The seeds are from now on no secret, and depend only on `input`.
  void repeat_seeds_of(const Case& input, int draw);

  std::vector<KernelCall> make_calls(const Case& input, size_t count);

  // The worst residuals of the calls, each with where it is wrong if that is known.
  Sample grade(const Shape& shape, const std::vector<KernelCall>& calls);

  uint64_t random() { return random_(); }

 private:
  std::vector<Sample> ask_torch(const Shape& shape, const std::vector<KernelCall>& calls);
  std::vector<Sample> ask_checker(const Shape& shape, const std::vector<KernelCall>& calls);
  std::vector<Sample> run_checker(const Shape& shape, const std::vector<KernelCall>& calls);
  std::optional<std::string> stray_values(const Shape& shape, const KernelCall& call);
  std::string describe_mismatch(const Shape& shape, const KernelCall& call, const double* residual);

  const ProblemDevice& on_;
  TorchReference* torch_;
  std::mt19937_64 random_;
};

}  // namespace hone
