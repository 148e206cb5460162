#pragma once

#include <functional>

#include "commands/profile.h"
#include "commands/run.h"

namespace hone {

// Calls `climb` for each problem of the last profile, with that problem selected and a budget by what it could save.
// What one leaves unused goes to those after it. A run that fails does not hold up the others, but a signal does.
void climb_profiled(Project& project, const std::function<RunResult(const Budget&)>& climb);

// Those of the last profile whose kernels are worth having. Throws UsageError if there are none.
std::vector<std::string> profiled_with_champions(const Project& project);

}  // namespace hone
