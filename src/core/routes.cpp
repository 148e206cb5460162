#include "core/routes.h"

#include <algorithm>
#include <limits>

namespace hone {

std::vector<Route> make_routes(const Problem& problem, const std::string& accuracy,
                               const std::vector<Champion>& champions) {
  std::vector<Route> routes;
  routes.reserve(champions.size());
  for (const Champion& champion : champions) {
    routes.push_back(
        {champion.shape, champion.candidate, "attempt " + std::to_string(number(champion.attempt)), champion});
  }
  for (const ShippedKernel& shipped : problem.champions) {
    const Champion* rival = champion_of(champions, shipped.shape);
    const bool listed = rival != nullptr && fingerprint(rival->candidate) == fingerprint(shipped.candidate);
    if (shipped.accuracy == accuracy && !listed) routes.push_back({shipped.shape, shipped.candidate, shipped.file});
  }
  routes.push_back({std::nullopt, problem.general.candidate, problem.general.file});
  return routes;
}

std::vector<Route> nearest_first(const Problem& problem, std::vector<Route> routes, const Shape& shape) {
  const auto distance = [&](const Route& route) {
    return route.shape ? problem.distance(*route.shape, shape) : std::numeric_limits<double>::infinity();
  };
  std::stable_sort(routes.begin(), routes.end(),
                   [&](const Route& a, const Route& b) { return distance(a) < distance(b); });
  return routes;
}

}  // namespace hone
