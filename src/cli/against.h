#pragma once

#include "cli/context.h"

namespace hone::cli {

// `hone replay --against`: times the export of `routes` beside each rival and prints the table. Returns the exit
// status, which is 0 if the export was right on every case and every rival ran at all.
int compare_with(Context& context, const std::vector<Route>& routes, const std::vector<std::string>& rivals);

}  // namespace hone::cli
