#pragma once

#include <string>
#include <vector>

#include "core/routes.h"
#include "core/settings.h"

namespace hone {

// Where a file is meant to run. The board is empty for a problem that has none.
struct Destination {
  std::string board;
  std::string gpu;
};

// The settings' board and GPU, else the problem's. Throws UsageError for a name that a directive cannot hold.
Destination destination_of(const Problem& problem, const LeaderboardSettings& settings);

// One Python file with the routes' sources and the runtime that compiles and launches them. It defines
// `custom_kernel` as the problem's convention has it. For a board, it opens with popcorn's directives and leaves out
// the comments that a board would refuse; such code throws UsageError. At a `pinned` shape it fails rather than pass
// over the first route. export/stamp.h recognises the file later.
std::string make_export(const Problem& problem, const std::string& accuracy, const std::vector<Route>& routes,
                        const Destination& destination, const std::vector<Shape>& pinned = {});

// What a file without a board calls the function that it defines beside custom_kernel.
std::string function_name(const Problem& problem);

}  // namespace hone
