#pragma once

#include <string>
#include <vector>

#include "model/routes.h"

namespace hone {

// One Python file with the routes' sources and the runtime that compiles and launches them. It defines
// `custom_kernel`, as GPU MODE's leaderboards expect.
std::string make_export(const Problem& problem, const std::string& accuracy, const std::vector<Route>& routes);

}  // namespace hone
