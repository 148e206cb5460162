#include "measure/harness.h"

#include <algorithm>

#include "measure/planting.h"
#include "measure/requests.h"
#include "measure/spoiling.h"

namespace hone {
namespace {

constexpr size_t kTimedInputBytes = size_t{256} << 20;  // as on the board
constexpr size_t kMostTimedBytes = size_t{1} << 30;     // with the outputs
constexpr size_t kMostTimedCalls = 50;

constexpr size_t kMostComparedBytes = size_t{256} << 20;

// A checker's bounds were written for the problem's own inputs. On altered ones, right kernels can fall on both sides.
constexpr double kAlteredInputMargin = 8;

constexpr size_t kCallsToCount = 10;  // counting its costs may make a call that much longer

}  // namespace

size_t timed_calls(const Contract& contract, const Shape& shape) {
  const size_t calls = std::min(kTimedInputBytes / contract.bytes(contract.inputs, shape),
                                kMostTimedBytes / tensor_bytes(contract, shape));
  return std::clamp<size_t>(calls, 1, kMostTimedCalls);
}

Harness::Harness(Device& device, Rules rules, LoadedProgram& problem, Announce announce, TorchReference* torch)
    : on_{device, std::move(rules), problem, std::move(announce)}, torch_(torch), grader_(on_, torch), runner_(on_) {}

void Harness::require_room(const Shape& shape) const {
  const std::string lack = on_.rules.lack_of_room(shape);
  if (!lack.empty()) throw Fault(Outcome::inconclusive, lack);
}

Sample Harness::check(LoadedProgram& program, Party party, const Case& input, const LoadGeneral& general) {
  require_room(input.shape);
  const Subject subject{program, party};
  Sample sample;
  if (stress_of(input) == Stress::none) {
    sample = check_call(subject, input, grader_.make_calls(input, 1).front(), general);
  } else {
    sample = torch_ != nullptr ? check_by_reference(subject, input) : check_by_general(subject, input, general);
  }
  on_.announce(party, to_string(input), 1);
  return sample;
}

Sample Harness::check_call(Subject subject, const Case& input, const KernelCall& inputs, const LoadGeneral& general) {
  const KernelCall call = runner_.call(subject, input, inputs);
  Sample sample = grader_.grade(input.shape, {call});
  const auto wrong = std::ranges::find_if(sample.residuals, [](const Residual& each) { return each.share > 1; });
  if (wrong == sample.residuals.end()) {
    if (on_.rules.is_deterministic()) runner_.require_same_bits(subject, input, call);
  } else if (wrong->detail.empty()) {
    wrong->detail = compare_with_general(input, call, general);
  }
  return sample;
}

// For a checker that says only how wrong a result is.
std::string Harness::compare_with_general(const Case& input, const KernelCall& call, const LoadGeneral& general) {
  if (!general || on_.rules.contract.bytes(on_.rules.contract.outputs, input.shape) > kMostComparedBytes) return "";
  try {
    LoadedProgram* program = general();
    if (program == nullptr) return "";
    const KernelCall right = runner_.call({*program, Party::hone}, input, call);
    if (grader_.grade(input.shape, {right}).worst() > 1) return "";
    return describe_difference(on_.download(call, input.shape), on_.download(right, input.shape));
  } catch (const Fault&) {
    return "";  // the candidate is wrong whatever the general kernel does
  }
}

Sample Harness::check_by_reference(Subject subject, const Case& input) {
  on_.announce(Party::hone, "making " + to_string(input), 1);
  const RawTensors inputs = torch_->stress(input, grader_.random(), on_.rules.batch_dim);
  if (inputs.empty()) return uniform_sample(on_.rules.contract, 0);
  const bool planted = is_planted(stress_of(input));  // then writing nothing must show nothing
  const KernelCall call =
      runner_.call(subject, input, on_.upload(inputs), planted ? std::optional(Poison::huge) : std::nullopt);
  on_.announce(Party::hone, "checking " + to_string(input), 1);
  Sample sample{.residuals = {torch_->grade_stressed(outputs_of(call))}};
  if (!planted && sample.worst() <= 1 && on_.rules.is_deterministic()) runner_.require_same_bits(subject, input, call);
  return sample;
}

// The case counts against a candidate only if the general kernel passes it on the same inputs.
Sample Harness::check_by_general(Subject subject, const Case& input, const LoadGeneral& general) {
  std::optional<PlantedInputs> planted;
  if (is_planted(stress_of(input))) planted.emplace(on_, grader_, input);
  const KernelCall altered = planted ? KernelCall() : grader_.make_calls(input, 1).front();
  const auto attempt = [&](Subject by, const LoadGeneral& beside) {
    return planted ? planted->check(runner_, by) : check_call(by, input, altered, beside);
  };

  Sample sample = attempt(subject, general);
  if (sample.worst() <= 1 || (planted && on_.rules.propagates_nan)) return sample;
  LoadedProgram* program = general && (planted || sample.worst() > kAlteredInputMargin) ? general() : nullptr;
  const bool counts = program != nullptr && attempt({*program, Party::hone}, {}).worst() <= 1;
  return counts ? sample : uniform_sample(on_.rules.contract, 0);
}

Sample Harness::time(LoadedProgram& program, Party party, const Case& input) {
  // A first call also loads code, so it is never a timed one.
  if (!program.has_scheduled(solve_request(input.shape))) check(program, party, input);
  size_t count = timed_calls(on_.rules.contract, input.shape);
  // The emulator needs a second call only to see what the first has left in scratch.
  if (device().info().emulated)
    count = program.schedule(solve_request(input.shape), {}).plan.scratch_bytes.empty() ? 1 : 2;

  const StagedCalls staged = runner_.stage({program, party}, input, grader_.make_calls(input, count));
  const Micros total = program.module().run(*staged.schedule, staged.bindings, true);
  runner_.require_intact({program, party}, input, staged);
  Sample sample = grader_.grade(input.shape, staged.calls);
  sample.time = total / static_cast<double>(count);
  on_.announce(party, to_string(input), 1);
  return sample;
}

std::vector<StepTime> Harness::profile(LoadedProgram& program, const Case& input) {
  const StagedCalls staged = runner_.stage({program, Party::challenger}, input, grader_.make_calls(input, 1));
  const std::vector<Micros> times = program.module().profile(*staged.schedule, staged.bindings.front());
  std::vector<StepTime> steps;
  for (size_t i = 0; i < times.size(); ++i) {
    const std::string name = step_name(staged.schedule->plan.steps[i]);
    auto step = std::ranges::find(steps, name, &StepTime::name);
    if (step == steps.end()) step = steps.insert(step, {name});
    ++step->calls;
    step->total += times[i];
    step->each.push_back({static_cast<int>(i), times[i]});
  }
  return steps;
}

Costs Harness::costs(LoadedProgram& program, const Case& input, const std::string& kernel) {
  const StagedCalls staged = runner_.stage({program, Party::challenger}, input, grader_.make_calls(input, 1));
  on_.announce(Party::challenger, "profiling " + to_string(input), kCallsToCount);
  return program.module().costs(*staged.schedule, staged.bindings.front(), kernel);
}

void Harness::exercise(LoadedProgram& program, const Case& input) {
  const StagedCalls staged =
      runner_.stage({program, Party::challenger}, input, grader_.make_calls(unstressed(input), 1));
  program.module().run(*staged.schedule, staged.bindings, false);
}

std::vector<Residual> Harness::spoil(LoadedProgram& program, const std::vector<Case>& cases) {
  const Shape& shape = cases.front().shape;
  const auto solve = [&](const Case& input) {
    Solved solved{generate(input)};
    solved.outputs = apply(program, shape, solved.inputs);
    return solved;
  };
  return grade_spoilt(on_.rules.contract, cases, solve, [&](const Solved& spoilt) {
    return grader_.grade(shape, {on_.upload(spoilt.inputs, spoilt.outputs)}).worst();
  });
}

RawTensors Harness::generate(const Case& input) {
  require_room(input.shape);
  const std::vector<KernelCall> calls = grader_.make_calls(input, 1);
  RawTensors tensors;
  for (const Allocation& original : calls.front().originals) tensors.push_back(device().download(original.span));
  return tensors;
}

RawTensors Harness::apply(LoadedProgram& program, const Shape& shape, const RawTensors& inputs) {
  require_room(shape);
  return outputs_of(runner_.call({program, Party::challenger}, {shape, "given"}, on_.upload(inputs)));
}

std::vector<Residual> Harness::assess(const Shape& shape, const RawTensors& inputs, const RawTensors& outputs) {
  return grader_.grade(shape, {on_.upload(inputs, outputs)}).residuals;
}

RawTensors Harness::outputs_of(const KernelCall& call) const {
  RawTensors outputs;
  for (size_t i = 0; i < on_.rules.contract.outputs.size(); ++i)
    outputs.push_back(device().download(call.output(i).content));
  return outputs;
}

}  // namespace hone
