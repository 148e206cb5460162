#include "judge/harness.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "device/arguments.h"
#include "judge/requests.h"

namespace hone {
namespace {

constexpr uint8_t kGuardByte = 0xFF;

// NaN in every float type, which max() and comparisons can swallow, and then a huge finite number, which they cannot.
constexpr std::array<uint8_t, 2> kPoisons{0xFF, 0x7B};

constexpr size_t kTimedBytes = size_t{256} << 20;
constexpr size_t kMostTimedCalls = 50;

enum Finding { kWroteBefore = 1, kWroteAfter = 2, kChanged = 4, kNotFinite = 8 };  // as in hone/inspect.cuh

void report(int finding, const std::string& name) {
  if ((finding & kWroteBefore) != 0) throw Fault(Outcome::crashed, "it wrote before the start of " + name);
  if ((finding & kWroteAfter) != 0) throw Fault(Outcome::crashed, "it wrote past the end of " + name);
  if ((finding & kChanged) != 0) throw Fault(Outcome::wrong, "it changed its input " + name);
  if ((finding & kNotFinite) != 0) {
    throw Fault(Outcome::wrong, name + " holds NaN or infinity (so does memory that nothing has written)");
  }
}

template <typename T>
Span slot(const Allocation& array, size_t index, size_t count = 1) {
  return {array.span.address + index * count * sizeof(T), count * sizeof(T)};
}

std::mt19937_64 secret_source() {
  std::random_device entropy;
  std::seed_seq seed{entropy(), entropy(), entropy(), entropy()};
  return std::mt19937_64(seed);
}

}  // namespace

Harness::Harness(Device& device, Rules rules, Contestant& problem, Announce announce, TorchReference* torch)
    : device_(device),
      rules_(std::move(rules)),
      problem_(problem),
      announce_(std::move(announce)),
      torch_(torch),
      seeds_(secret_source()) {}

Sample Harness::check(Contestant& contestant, Party party, const Case& input) {
  return sample(contestant, party, input, 1, false);
}

Sample Harness::time(Contestant& contestant, Party party, const Case& input) {
  // A first call also loads code, so it is never a timed one.
  if (!contestant.has_scheduled(solve_request(input.shape))) check(contestant, party, input);
  const size_t bytes = rules_.contract.bytes(rules_.contract.inputs, input.shape);
  const size_t most = device_.info().emulated ? 1 : kMostTimedCalls;
  return sample(contestant, party, input, std::clamp<size_t>(kTimedBytes / bytes, 1, most), true);
}

Sample Harness::sample(Contestant& contestant, Party party, const Case& input, size_t count, bool cold) {
  const Trial trial = stage(contestant, party, input.shape, to_string(input), make_calls(input, count));
  const Micros total = contestant.module().run(*trial.schedule, trial.bindings, cold);
  inspect(trial, party);
  Sample result = grade(input.shape, trial.calls);
  result.time = total / static_cast<double>(count);
  announce_(party, trial.label);
  return result;
}

std::vector<StepTime> Harness::profile(Contestant& contestant, const Case& input) {
  const Trial trial = stage(contestant, Party::challenger, input.shape, to_string(input), make_calls(input, 1));
  const std::vector<Micros> times = contestant.module().profile(*trial.schedule, trial.bindings.front());
  std::vector<StepTime> steps;
  for (size_t i = 0; i < times.size(); ++i) {
    const std::string name = step_name(trial.schedule->plan.steps[i]);
    auto step = std::ranges::find(steps, name, &StepTime::name);
    if (step == steps.end()) step = steps.insert(step, {name});
    ++step->calls;
    step->total += times[i];
    step->each.push_back({static_cast<int>(i), times[i]});
  }
  return steps;
}

void Harness::exercise(Contestant& contestant, const Case& input) {
  const Trial trial = stage(contestant, Party::challenger, input.shape, to_string(input), make_calls(input, 1));
  contestant.module().run(*trial.schedule, trial.bindings, false);
}

std::vector<std::string> Harness::generate(const Case& input) {
  const std::vector<Call> calls = make_calls(input, 1);
  std::vector<std::string> tensors;
  for (const Allocation& original : calls.front().originals) tensors.push_back(device_.download(original.span));
  return tensors;
}

std::vector<std::string> Harness::apply(Contestant& contestant, const Shape& shape,
                                        const std::vector<std::string>& inputs) {
  const Trial trial = stage(contestant, Party::challenger, shape, to_string(shape), {upload_call(inputs)});
  contestant.module().run(*trial.schedule, trial.bindings, false);
  inspect(trial, Party::challenger);
  std::vector<std::string> outputs;
  const std::vector<Guarded>& tensors = trial.calls.front().tensors;
  for (size_t i = inputs.size(); i < tensors.size(); ++i) outputs.push_back(device_.download(tensors[i].content));
  return outputs;
}

std::vector<Residual> Harness::assess(const Shape& shape, const std::vector<std::string>& inputs,
                                      const std::vector<std::string>& outputs) {
  Call call = upload_call(inputs);
  call.tensors.resize(inputs.size());
  for (const std::string& output : outputs)
    device_.upload(call.tensors.emplace_back(guarded(output.size())).content, output);
  return grade(shape, {call}).residuals;
}

std::vector<Harness::Call> Harness::make_calls(const Case& input, size_t count) {
  announce_(Party::hone, "making " + to_string(input));
  std::vector<uint64_t> values(count);
  std::ranges::generate(values, std::ref(seeds_));
  std::vector<Call> calls(count);
  if (torch_ != nullptr) {
    for (size_t i = 0; i < count; ++i) calls[i] = upload_call(torch_->generate(input, values[i]));
    return calls;
  }

  const Allocation seeds = device_.allocate(count * sizeof(uint64_t));
  device_.upload(seeds.span, as_text(values));
  std::vector<Bindings> bindings(count);
  for (size_t i = 0; i < count; ++i) {
    for (const Tensor& tensor : rules_.contract.inputs) {
      bindings[i].push_back(
          calls[i].originals.emplace_back(device_.allocate(rules_.contract.bytes(tensor, input.shape))).span);
    }
    bindings[i].push_back(slot<uint64_t>(seeds, i));
  }
  run_problem(generate_request(rules_.contract, input), std::move(bindings));
  return calls;
}

Harness::Call Harness::upload_call(const std::vector<std::string>& inputs) {
  Call call;
  for (const std::string& input : inputs)
    device_.upload(call.originals.emplace_back(device_.allocate(input.size())).span, input);
  return call;
}

Harness::Guarded Harness::guarded(size_t bytes) {
  const size_t guard = rules_.guard_bytes;
  Guarded buffer{device_.allocate(bytes + 2 * guard)};
  buffer.content = {buffer.whole.span.address + guard, bytes};
  device_.fill({buffer.whole.span.address, guard}, kGuardByte);
  device_.fill({buffer.content.address + bytes, guard}, kGuardByte);
  return buffer;
}

Harness::Trial Harness::stage(Contestant& contestant, Party party, const Shape& shape, std::string label,
                              std::vector<Call> calls) {
  const Contract& contract = rules_.contract;
  std::vector<BufferLimit> limits;
  for (const Tensor& tensor : contract.inputs) limits.push_back({contract.bytes(tensor, shape), true});
  for (const Tensor& tensor : contract.outputs) limits.push_back({contract.bytes(tensor, shape), false});
  announce_(party, label);
  Trial trial{shape, std::move(label), &contestant.schedule(solve_request(shape), limits), std::move(calls)};

  const uint8_t poison = kPoisons.at(trials_++ % kPoisons.size());
  for (const size_t bytes : trial.schedule->plan.scratch_bytes) {
    device_.fill(trial.scratch.emplace_back(guarded(bytes)).content, poison);
  }
  for (Call& call : trial.calls) {
    Bindings& bindings = trial.bindings.emplace_back();
    for (size_t i = 0; i < limits.size(); ++i) {
      const Span content = call.tensors.emplace_back(guarded(limits[i].bytes)).content;
      if (i < call.originals.size()) {
        device_.copy(content, call.originals[i].span);
      } else {
        device_.fill(content, poison);
      }
      bindings.push_back(content);
    }
    for (const Guarded& scratch : trial.scratch) bindings.push_back(scratch.content);
  }
  return trial;
}

void Harness::inspect(const Trial& trial, Party party) {
  announce_(Party::hone, "inspecting " + trial.label);
  std::vector<Tensor> buffers = rules_.contract.inputs;
  std::ranges::copy(rules_.contract.outputs, std::back_inserter(buffers));
  const size_t tensors = buffers.size();
  for (size_t i = 0; i < trial.scratch.size(); ++i)
    buffers.push_back({fmt::format("scratch buffer {}", i + 1), Element::other});

  const Allocation findings = device_.allocate(buffers.size() * sizeof(int));
  device_.fill(findings.span, 0);
  for (size_t i = 0; i < buffers.size(); ++i) {
    const bool is_input = i < rules_.contract.inputs.size();
    std::vector<Bindings> bindings;
    for (const Call& call : trial.calls) {
      const Span whole = (i < tensors ? call.tensors[i] : trial.scratch[i - tensors]).whole.span;
      bindings.push_back({whole, is_input ? call.originals[i].span : Span{whole.address, 0}, slot<int>(findings, i)});
      if (i >= tensors) break;  // the calls share their scratch
    }
    const PlanRequest request =
        inspect_request(buffers[i].element, trial.bindings[0][i].bytes, rules_.guard_bytes, is_input);
    run_problem(request, std::move(bindings));
  }

  const std::vector<int> found = from_text<int>(device_.download(findings.span));
  announce_(party, trial.label);
  for (size_t i = 0; i < buffers.size(); ++i) report(found[i] & ~kNotFinite, buffers[i].name);
  for (size_t i = 0; i < buffers.size(); ++i) report(found[i], buffers[i].name);
}

Sample Harness::grade(const Shape& shape, const std::vector<Call>& calls) {
  announce_(Party::hone, "checking " + to_string(shape));
  const std::vector<double> values = torch_ != nullptr ? ask_torch(shape, calls) : run_checker(shape, calls);
  std::vector<double> worst(values.size() / calls.size());
  for (size_t i = 0; i < values.size(); ++i) {
    double& value = worst[i % worst.size()];
    value = std::isnan(values[i]) ? std::numeric_limits<double>::infinity() : std::max(value, values[i]);
  }
  Sample result;
  for (const std::string& name : rules_.contract.residuals)
    result.residuals.push_back({name, worst.at(result.residuals.size())});
  if (rules_.contract.lossy) result.error = worst.back();
  return result;
}

std::vector<double> Harness::run_checker(const Shape& shape, const std::vector<Call>& calls) {
  const size_t count = rules_.contract.residuals.size() + (rules_.contract.lossy ? 1 : 0);
  const Allocation shares = device_.allocate(calls.size() * count * sizeof(double));
  device_.fill(shares.span, kPoisons[0]);  // a residual that the checker leaves out fails
  std::vector<Bindings> bindings;
  for (const Call& call : calls) {
    bindings.push_back(call.for_checker());
    bindings.back().push_back(slot<double>(shares, bindings.size() - 1, count));
  }
  run_problem(check_request(rules_.contract, shape, rules_.accuracy), std::move(bindings));
  return from_text<double>(device_.download(shares.span));
}

std::vector<double> Harness::ask_torch(const Shape& shape, const std::vector<Call>& calls) {
  std::vector<double> shares;
  for (const Call& call : calls) {
    std::vector<std::string> tensors;
    for (const Span& span : call.for_checker()) tensors.push_back(device_.download(span));
    shares.push_back(torch_->share(shape, std::move(tensors)));
  }
  return shares;
}

Bindings Harness::Call::for_checker() const {
  Bindings spans;
  for (size_t i = 0; i < tensors.size(); ++i)
    spans.push_back(i < originals.size() ? originals[i].span : tensors[i].content);
  return spans;
}

void Harness::run_problem(const PlanRequest& request, std::vector<Bindings> calls) {
  std::vector<BufferLimit> limits;
  for (const Span& span : calls.front()) limits.push_back({span.bytes, false});
  const Schedule& schedule = problem_.schedule(request, limits);
  std::vector<Allocation> scratch;
  for (const size_t bytes : schedule.plan.scratch_bytes) {
    const Span span = scratch.emplace_back(device_.allocate(bytes)).span;
    for (Bindings& call : calls) call.push_back(span);
  }
  problem_.module().run(schedule, calls, false);
}

void require_accuracy(const std::vector<Residual>& residuals) {
  for (const Residual& residual : residuals) {
    if (residual.share <= 1) continue;
    if (std::isinf(residual.share))
      throw Fault(Outcome::wrong, fmt::format("the {} residual is beyond any bound", residual.name));
    throw Fault(Outcome::wrong,
                fmt::format("the {} residual is {:.3g} times its bound", residual.name, residual.share));
  }
}

}  // namespace hone
