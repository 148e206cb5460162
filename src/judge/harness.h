#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "judge/contestant.h"
#include "judge/torch_reference.h"
#include "model/verdict.h"

namespace hone {

// Whose code is about to run. If the worker hangs or dies, that is who did it.
enum class Party { hone, challenger, champion, waiting };

using Announce = std::function<void(Party party, const std::string& what)>;

struct Rules {
  Contract contract;
  std::string accuracy;
  size_t guard_bytes = 0;  // on each side of every buffer; a multiple of 256
};

struct Sample {
  Micros time{};  // of one call
  std::vector<Residual> residuals;
  std::optional<double> error;  // of a lossy problem
};

// Calls a candidate with every defence in place: inputs from secret seeds that are never used twice, poison in outputs
// and scratch, guard bands, and a check of every call against a copy of its inputs that the candidate never sees.
// A call that breaks a defence throws a Fault. Residuals are returned whatever their size: see require_accuracy().
class Harness {
 public:
  // With `torch`, that makes the inputs and checks the outputs, in place of the problem's plans.
  Harness(Device& device, Rules rules, Contestant& problem, Announce announce, TorchReference* torch = nullptr);

  Sample check(Contestant& contestant, Party party, const Case& input);

  // As the board times: up to 50 inputs, called back to back after an L2 flush. Each of them is checked too.
  Sample time(Contestant& contestant, Party party, const Case& input);

  std::vector<StepTime> profile(Contestant& contestant, const Case& input);

  // One call and no checker, for a tool that watches the kernels.
  void exercise(Contestant& contestant, const Case& input);

  // These three exchange tensors with the host, as raw bytes.
  std::vector<std::string> generate(const Case& input);
  std::vector<std::string> apply(Contestant& contestant, const Shape& shape, const std::vector<std::string>& inputs);
  std::vector<Residual> assess(const Shape& shape, const std::vector<std::string>& inputs,
                               const std::vector<std::string>& outputs);

  [[nodiscard]] Device& device() const { return device_; }

 private:
  struct Guarded {
    Allocation whole;
    Span content;
  };
  struct Call {
    std::vector<Allocation> originals;
    std::vector<Guarded> tensors;  // the inputs, then the outputs

    [[nodiscard]] Bindings for_checker() const;  // the originals, then the outputs
  };
  struct Trial {
    Shape shape;
    std::string label;
    const Schedule* schedule = nullptr;
    std::vector<Call> calls;
    std::vector<Guarded> scratch;
    std::vector<Bindings> bindings;
  };

  Sample sample(Contestant& contestant, Party party, const Case& input, size_t count, bool cold);
  std::vector<Call> make_calls(const Case& input, size_t count);
  Call upload_call(const std::vector<std::string>& inputs);
  Trial stage(Contestant& contestant, Party party, const Shape& shape, std::string label, std::vector<Call> calls);
  void inspect(const Trial& trial, Party party);
  Sample grade(const Shape& shape, const std::vector<Call>& calls);
  std::vector<double> run_checker(const Shape& shape, const std::vector<Call>& calls);
  std::vector<double> ask_torch(const Shape& shape, const std::vector<Call>& calls);
  void run_problem(const PlanRequest& request, std::vector<Bindings> calls);
  Guarded guarded(size_t bytes);

  Device& device_;
  Rules rules_;
  Contestant& problem_;
  Announce announce_;
  TorchReference* torch_;
  std::mt19937_64 seeds_;
  size_t trials_ = 0;
};

// Throws a `wrong` Fault if a residual is over its bound.
void require_accuracy(const std::vector<Residual>& residuals);

}  // namespace hone
