#pragma once

#include <optional>
#include <vector>

#include "commands/project.h"
#include "search/yield.h"

namespace hone {

struct StatsRequest {
  std::optional<RunId> run;  // otherwise all of the problem's calls
};

struct StatsResult {
  bool emulated = false;
  std::vector<Yield> by_model, by_effort, by_move, by_kind;
};

// How often the models' replies were right and won, and at what cost.
StatsResult stats(Project& project, const StatsRequest& request);

}  // namespace hone
