#include "judge/offline_builder.h"

#include <fmt/core.h>

#include "executor/schedule.h"
#include "measure/requests.h"

namespace hone {

OfflineBuilder::OfflineBuilder(const Problem& problem, DeviceInfo card, const Target& target,
                               const fs::path& cache_folder, const Limits& limits)
    : card_(std::move(card)),
      knows_registers_(!target.draft),
      planner_({.emulated = true, .limits = limits, .card = card_}),
      for_planner_(problem.headers, {.architecture = target.architecture, .emulated = true}, cache_folder, limits),
      for_card_(problem.headers, target, cache_folder, limits) {}

std::optional<Build> OfflineBuilder::build(const Candidate& candidate, const Shape& shape) {
  const Build planned = for_planner_.compile_plan(candidate);
  const Plan plan = decode_plan(result_of(planner_, PlanWordsRequest{planned.program, solve_request(shape)}));
  if (plan.declined) return std::nullopt;

  Build build{.candidate = planned.candidate, .log = planned.log};
  for_card_.compile_kernels(build, plan.kernels());
  for (const Step& step : plan.steps) {
    if (const auto* launch = std::get_if<Launch>(&step))
      require_fit(*launch, build.program.kernel(launch->kernel).usage);
  }
  return build;
}

// Those of the judge's checks that depend on the card.
void OfflineBuilder::require_fit(const Launch& launch, const KernelUsage& usage) const {
  const int registers = knows_registers_ ? usage.registers : 0;
  try {
    check_launch_fits(
        launch, {.max_threads = most_threads(registers), .shared_bytes = usage.shared_bytes, .registers = registers},
        card_);
  } catch (const Fault& fault) {
    throw Fault(fault.outcome, fmt::format("{} does not fit the {}: {}", launch.kernel, card_.name, fault.what()));
  }
}

}  // namespace hone
