#pragma once

#include <random>

#include "search/climb.h"

namespace hone {

using Random = std::mt19937_64;

// For a problem that comes without a kernel: the attempt that stands in for a parent at each shape without a champion.
using Blanks = std::map<Shape, AttemptId>;

// What to ask a model next. `only` fixes the shape. Throws Error if there is nothing to climb from.
Turn choose_turn(const Climb& climb, const SearchSettings& settings, Random& random, const std::optional<Shape>& only,
                 const Blanks& blanks = {});

// Each model's share of the calls, by its gain per dollar so far. None is starved, and one not yet tried comes first.
std::vector<double> model_shares(const std::vector<Exchange>& exchanges, const std::vector<ModelSettings>& models);

}  // namespace hone
