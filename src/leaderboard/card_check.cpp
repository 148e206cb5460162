#include "leaderboard/card_check.h"

#include <fmt/core.h>

#include "compile/compiler.h"
#include "device/arguments.h"
#include "evaluate/worker.h"
#include "judge/requests.h"
#include "support/parallel.h"

namespace hone {
namespace {

bool needs_hopper(const Launch& launch) {
  const auto is_map = [](const Argument& argument) { return std::holds_alternative<TensorMap>(argument); };
  return volume(launch.cluster) > 1 || std::ranges::any_of(launch.arguments, is_map);
}

// The same limits as the export's runtime has.
void require_fit(const Launch& launch, const KernelUsage& usage, const DeviceInfo& card) {
  if (needs_hopper(launch) && card.capability < 90) {
    throw Fault(Outcome::bad_plan,
                fmt::format("{} uses a cluster or a tensor map, which the {} lacks", launch.kernel, card.name));
  }
  if (launch.shared_bytes + usage.shared_bytes > card.shared_bytes) {
    throw Fault(Outcome::bad_plan,
                fmt::format("{} needs more shared memory than the {} has", launch.kernel, card.name));
  }
}

}  // namespace

struct CardCheck::Tools {
  Worker planner;
  Compiler for_planner;
  Compiler for_card;
};

CardCheck::CardCheck(const Problem& problem, const std::string& card, const fs::path& cache_folder,
                     const Limits& limits, bool draft)
    : problem_(problem),
      card_(board_card(card)),
      tools_(
          new Tools{Worker({.emulated = true, .limits = limits, .card = card}),
                    {problem.headers, {.architecture = card_.architecture(), .emulated = true}, cache_folder, limits},
                    {problem.headers, {.architecture = card_.architecture(), .draft = draft}, cache_folder, limits}}) {}

CardCheck::~CardCheck() = default;

std::optional<std::vector<KernelUsage>> CardCheck::build(const Candidate& candidate, const Shape& shape) {
  const Build planned = tools_->for_planner.compile_plan(candidate);
  const Reply reply =
      tools_->planner.ask({.verb = Verb::plan, .program = planned.program, .plans = {solve_request(shape)}});
  const Plan plan = decode_plan(from_text<int64_t>(require_success(reply).tensors.at(0)));
  if (plan.declined) return std::nullopt;

  Build build{planned.candidate};
  tools_->for_card.compile_kernels(build, plan.kernels());
  for (const Step& step : plan.steps) {
    const auto* launch = std::get_if<Launch>(&step);
    if (launch != nullptr) require_fit(*launch, build.program.kernel(launch->kernel).usage, card_);
  }
  std::vector<KernelUsage> kernels;
  std::ranges::transform(build.program.kernels, std::back_inserter(kernels), &CompiledKernel::usage);
  return kernels;
}

std::vector<Routing> CardCheck::route(const std::vector<Route>& routes, const std::vector<Shape>& shapes) {
  std::vector<Routing> routings(shapes.size());
  parallel_for(shapes.size(), core_count(), [&](size_t i) {
    Routing& routing = routings[i] = {shapes[i]};
    for (const Route& route : nearest_first(problem_, routes, shapes[i])) {
      try {
        if (!build(route.candidate, shapes[i])) continue;
        routing.route = route;
        return;
      } catch (const Fault& fault) {
        routing.passed_over.push_back(route.origin + ": " + fault.what());
      }
    }
  });
  return routings;
}

}  // namespace hone
