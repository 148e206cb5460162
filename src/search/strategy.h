#pragma once

#include <optional>
#include <random>
#include <set>

#include "search/search_state.h"

namespace hone {

using Random = std::mt19937_64;

// What a turn may be about.
struct TurnScope {
  std::optional<Shape> only;
  bool blank = false;            // the problem comes without a kernel, so a model writes each shape's first
  std::set<AttemptId> too_long;  // kernels that fit no prompt
  bool may_advise = true;
};

// What to ask a model next. Nothing if there is no kernel to work on.
std::optional<Turn> choose_turn(const SearchState& state, const SearchSettings& settings, Random& random,
                                const TurnScope& scope);

// Each model's share of the calls, by its gain per dollar so far. None is starved, and one not yet tried comes first.
std::vector<double> model_shares(const std::vector<Exchange>& exchanges, const std::vector<ModelSettings>& models);

}  // namespace hone
