#pragma once

#include <string>

namespace hone {

// The version and a hash of the workers' sources, as in "0.2.0 (1f0c93ab)". Messages have no tags and verdicts must not
// depend on the machine, so both ends of a relay need the same.
std::string build_id();

}  // namespace hone
