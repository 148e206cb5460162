#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/attempt.h"
#include "core/problem.h"

namespace hone {

// A kernel that serves a shape and, where its plan accepts them, the shapes nearest to it.
struct Route {
  std::optional<Shape> shape;  // nothing for the general kernel
  Candidate candidate;
  std::string origin;  // "attempt 12", or a file's name
  std::optional<Champion> champion;
};

// The champions, then the problem's shipped champions, then its general kernel. Of the routes for one shape, the later
// ones serve the cards that the earlier ones decline.
std::vector<Route> make_routes(const Problem& problem, const std::string& accuracy,
                               const std::vector<Champion>& champions);

// The order in which a shape tries the routes. The first whose plan accepts it serves it.
std::vector<Route> nearest_first(const Problem& problem, std::vector<Route> routes, const Shape& shape);

}  // namespace hone
