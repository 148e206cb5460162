#pragma once

#include <string>

namespace hone {

// The hunks of a unified diff, without file names. Empty if the texts have the same lines.
std::string unified_diff(const std::string& before, const std::string& after);

}  // namespace hone
