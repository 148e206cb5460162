#include "export/card_check.h"

#include <fmt/core.h>

#include "compile/compiler.h"
#include "device/schedule.h"
#include "measure/requests.h"
#include "pool/worker_client.h"
#include "support/parallel.h"

namespace hone {
namespace {

// The checks that depend on the card. The judge has made the others at these shapes.
void require_fit(const Launch& launch, const KernelUsage& usage, const DeviceInfo& card) {
  try {
    check_launch_fits(launch,
                      {.max_threads = most_threads(usage.registers),
                       .shared_bytes = usage.shared_bytes,
                       .registers = usage.registers},
                      card);
  } catch (const Fault& fault) {
    throw Fault(fault.outcome, fmt::format("{} does not fit the {}: {}", launch.kernel, card.name, fault.what()));
  }
}

}  // namespace

struct CardCheck::Tools {
  WorkerClient planner;
  Compiler for_planner;
  Compiler for_card;
};

CardCheck::CardCheck(const Problem& problem, const std::string& card, const fs::path& cache_folder,
                     const Limits& limits, bool draft)
    : problem_(problem),
      card_(board_card(card)),
      draft_(draft),
      tools_(
          new Tools{WorkerClient({.emulated = true, .limits = limits, .card = card}),
                    {problem.headers, {.architecture = card_.architecture(), .emulated = true}, cache_folder, limits},
                    {problem.headers,
                     {.architecture = card_.architecture(), .runs = false, .draft = draft},
                     cache_folder,
                     limits}}) {}

CardCheck::~CardCheck() = default;

std::optional<CardCheck::Fitted> CardCheck::fit(const Candidate& candidate, const Shape& shape) {
  const Build planned = tools_->for_planner.compile_plan(candidate);
  const Plan plan = decode_plan(result_of(tools_->planner, PlanWordsRequest{planned.program, solve_request(shape)}));
  if (plan.declined) return std::nullopt;

  Build build{planned.candidate};
  tools_->for_card.compile_kernels(build, plan.kernels());
  for (const Step& step : plan.steps) {
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr) continue;
    KernelUsage usage = build.program.kernel(launch->kernel).usage;
    if (draft_) usage.registers = 0;
    require_fit(*launch, usage, card_);
  }
  std::vector<KernelUsage> kernels;
  std::ranges::transform(build.program.kernels, std::back_inserter(kernels), &CompiledKernel::usage);
  std::vector<std::string> warnings;
  for (const Slowdown& slowdown : build.slowdowns) warnings.push_back(to_string(slowdown));
  return Fitted{kernels, warnings};
}

std::optional<std::vector<KernelUsage>> CardCheck::build(const Candidate& candidate, const Shape& shape) {
  const std::optional<Fitted> fitted = fit(candidate, shape);
  return fitted ? std::optional(fitted->kernels) : std::nullopt;
}

std::vector<Routing> CardCheck::route(const std::vector<Route>& routes, const std::vector<Shape>& shapes) {
  std::vector<Routing> routings(shapes.size());
  parallel_for(shapes.size(), core_count(), [&](size_t i) {
    Routing& routing = routings[i] = {shapes[i]};
    for (const Route& route : nearest_first(problem_, routes, shapes[i])) {
      try {
        const std::optional<Fitted> fitted = fit(route.candidate, shapes[i]);
        if (!fitted) continue;
        routing.warnings = fitted->warnings;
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
