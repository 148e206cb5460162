#pragma once

#include <functional>
#include <string>
#include <vector>

#include "measure/grader.h"
#include "measure/runner.h"

namespace hone {

// Loads the problem's general kernel, or gives nothing. It stands in for the reference that a problem.cu lacks.
using LoadGeneral = std::function<LoadedProgram*()>;

// Calls a candidate with every defence of KernelRunner and Grader in place. A call that breaks a defence throws a
// Fault. Residuals are returned whatever their size: see require_accuracy().
class Harness {
 public:
  // With `torch`, that makes the inputs and checks the outputs, in place of the problem's plans.
  Harness(Device& device, Rules rules, LoadedProgram& problem, Announce announce, TorchReference* torch = nullptr);
  Harness(const Harness&) = delete;

  void repeat_seeds_of(const Case& input, int draw = 0) { grader_.repeat_seeds_of(input, draw); }

  // A stress case that does not count, since the reference is not sure of it, has residuals of 0.
  Sample check(LoadedProgram& program, Party party, const Case& input, const LoadGeneral& general = {});

  // As the board times: up to 50 inputs, called back to back after an L2 flush. Each of them is checked too.
  Sample time(LoadedProgram& program, Party party, const Case& input);

  std::vector<StepTime> profile(LoadedProgram& program, const Case& input);

  // Module::costs() of one call, which is not checked.
  Costs costs(LoadedProgram& program, const Case& input, const std::string& kernel);

  // One call and no checker, for a tool that watches the kernels.
  void exercise(LoadedProgram& program, const Case& input);

  // grade_spoilt() on the results of a right program.
  std::vector<Residual> spoil(LoadedProgram& program, const std::vector<Case>& cases);

  // These three exchange tensors with the host.
  RawTensors generate(const Case& input);
  RawTensors apply(LoadedProgram& program, const Shape& shape, const RawTensors& inputs);
  std::vector<Residual> assess(const Shape& shape, const RawTensors& inputs, const RawTensors& outputs);

  [[nodiscard]] Device& device() const { return on_.device; }

 private:
  void require_room(const Shape& shape) const;
  Sample check_call(Subject subject, const Case& input, const KernelCall& inputs, const LoadGeneral& general);
  Sample check_by_reference(Subject subject, const Case& input);
  Sample check_by_general(Subject subject, const Case& input, const LoadGeneral& general);
  std::string compare_with_general(const Case& input, const KernelCall& call, const LoadGeneral& general);
  [[nodiscard]] RawTensors outputs_of(const KernelCall& call) const;

  ProblemDevice on_;
  TorchReference* torch_;
  Grader grader_;
  KernelRunner runner_;
};

// How many calls one timed sample makes on a GPU.
size_t timed_calls(const Contract& contract, const Shape& shape);

}  // namespace hone
