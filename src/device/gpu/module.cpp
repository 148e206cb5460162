#include "device/gpu/module.h"

#include <algorithm>

#include "executor/arguments.h"

namespace hone::gpu {
namespace {

constexpr size_t kFlushBytes = size_t{256} << 20;  // as much as the board's evaluator writes

}  // namespace

GpuModule::GpuModule(Device& device, Blas& blas, Program program)
    : device_(device), blas_(blas), code_(device.info(), std::move(program)) {}

std::vector<ReadyStep> GpuModule::prepare(const Plan& plan, std::span<const Bindings> calls) {
  const std::vector<BoundStep> bound = code_.bind(plan);
  std::vector<ReadyStep> steps;
  steps.reserve(bound.size() * calls.size());
  for (const Bindings& call : calls) {
    for (const BoundStep& step : bound) steps.emplace_back(step, call, blas_);
  }
  return steps;
}

void GpuModule::flush_cache() {
  const Allocation filler = device_.allocate(std::max(kFlushBytes, static_cast<size_t>(2 * device_.info().l2_bytes)));
  device_.fill(filler.span, 42);
}

Micros GpuModule::run(const Schedule& schedule, std::span<const Bindings> calls, bool cold) {
  std::vector<ReadyStep> steps = prepare(schedule.plan, calls);
  Event start;
  Event end;
  if (cold) flush_cache();
  start.record();
  for (ReadyStep& step : steps) step.enqueue();
  end.record();
  return end.since(start);
}

Micros GpuModule::run_poisoned(const Schedule& schedule, std::span<const Bindings> calls) {
  std::vector<ReadyStep> steps = prepare(schedule.plan, calls);
  Event start;
  Event end;
  start.record();
  for (ReadyStep& step : steps) {
    if (step.is_independent_launch()) device_.poison_shared_memory();
    step.enqueue();
  }
  end.record();
  return end.since(start);
}

std::vector<Micros> GpuModule::profile(const Schedule& schedule, const Bindings& call) {
  std::vector<ReadyStep> steps = prepare(schedule.plan, {&call, 1});
  std::vector<Event> marks(steps.size() + 1);
  for (int i = 0; i < 8; ++i) flush_cache();  // gives the host a head start, so that steps do not wait for it
  marks[0].record();
  for (size_t i = 0; i < steps.size(); ++i) {
    steps[i].enqueue();
    marks[i + 1].record();
  }
  std::vector<Micros> times;
  for (size_t i = 0; i < steps.size(); ++i) times.push_back(marks[i + 1].since(marks[i]));
  return times;
}

Costs GpuModule::costs(const Schedule& schedule, const Bindings& call, const std::string& /*kernel*/) {
  std::vector<ReadyStep> steps = prepare(schedule.plan, {&call, 1});
  Costs costs{std::vector<uint64_t>(steps.size() * kMostPhases)};
  flush_cache();
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto* launch = std::get_if<Launch>(&schedule.plan.steps[i]);
    if (launch == nullptr) {
      steps[i].enqueue();
      continue;
    }
    const Span table = code_.variable(launch->kernel, "hone_phase_cycles");  // rows of kMostPhases sums
    device_.fill(table, 0);
    steps[i].enqueue();
    const std::vector<uint64_t> cycles = from_text<uint64_t>(device_.download(table));
    for (size_t j = 0; j < cycles.size(); ++j) costs.phases[i * kMostPhases + j % kMostPhases] += cycles[j];
  }
  return costs;
}

}  // namespace hone::gpu
