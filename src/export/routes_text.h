#pragma once

#include <string>
#include <vector>

#include "core/routes.h"

namespace hone {

// Python that defines ROUTES, each with its own files, and INTERFACE, the headers that all share. Each distinct text
// stands once. For a board, comments with the banned word are left out, and code with it throws UsageError.
std::string routes_text(const Problem& problem, const std::vector<Route>& routes, bool for_board);

// What NVRTC gets in the judge, beside a candidate's own files.
Headers interface_for_nvrtc(Headers headers);

}  // namespace hone
