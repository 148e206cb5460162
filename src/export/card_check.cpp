#include "export/card_check.h"

#include "judge/offline_builder.h"
#include "support/parallel.h"

namespace hone {

CardCheck::CardCheck(const Problem& problem, const std::string& card, const fs::path& cache_folder,
                     const Limits& limits, bool draft)
    : problem_(problem),
      builder_(std::make_unique<OfflineBuilder>(
          problem, board_card(card),
          Target{.architecture = board_card(card).architecture(), .runs = false, .draft = draft}, cache_folder,
          limits)) {}

CardCheck::~CardCheck() = default;

std::optional<std::vector<KernelUsage>> CardCheck::build(const Candidate& candidate, const Shape& shape) {
  const std::optional<Build> built = builder_->build(candidate, shape);
  if (!built) return std::nullopt;
  std::vector<KernelUsage> kernels;
  std::ranges::transform(built->program.kernels, std::back_inserter(kernels), &CompiledKernel::usage);
  return kernels;
}

std::vector<Routing> CardCheck::route(const std::vector<Route>& routes, const std::vector<Shape>& shapes) {
  std::vector<Routing> routings(shapes.size());
  parallel_for(shapes.size(), core_count(), [&](size_t i) {
    Routing& routing = routings[i] = {shapes[i]};
    for (const Route& route : nearest_first(problem_, routes, shapes[i])) {
      try {
        const std::optional<Build> built = builder_->build(route.candidate, shapes[i]);
        if (!built) continue;
        for (const Slowdown& slowdown : built->slowdowns) routing.warnings.push_back(to_string(slowdown));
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
