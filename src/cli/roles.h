#pragma once

#include <optional>

namespace hone {

// hone's children are the same executable, started as `hone internal ROLE`. If that is what the arguments say, this
// plays the role and returns the exit status. Every main() that starts children calls it first.
std::optional<int> serve_internal_role(int argc, char** argv);

}  // namespace hone
