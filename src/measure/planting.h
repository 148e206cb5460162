#pragma once

#include <string>
#include <vector>

#include "measure/grader.h"
#include "measure/runner.h"

namespace hone {

// Inputs of a problem.cu with a NaN or an infinity in some members of the batch. Each of those members must show it in
// its result, and the others must stay right. Unless every output is laid out by member, the whole call is one member.
class PlantedInputs {
 public:
  PlantedInputs(const ProblemDevice& on, Grader& grader, Case input);

  Sample check(KernelRunner& runner, Subject subject);

 private:
  struct Plant {
    size_t member;
    std::string place;
    size_t input, offset;  // in bytes
    std::string replaced;
  };

  [[nodiscard]] bool is_by_member(const Tensor& tensor) const;
  [[nodiscard]] Span part(Span tensor, size_t member) const;
  [[nodiscard]] std::vector<HostTensor> result_of(const KernelCall& call, size_t member) const;
  [[nodiscard]] KernelCall without_plants() const;
  void plant(size_t member, size_t input);

  const ProblemDevice& on_;
  Grader& grader_;
  Case input_;
  size_t members_ = 1;
  KernelCall planted_;
  KernelCall fresh_;  // other values for each member, and the same for what the members share
  std::vector<Plant> plants_;
};

}  // namespace hone
