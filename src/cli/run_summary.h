#pragma once

#include "cli/context.h"
#include "commands/run.h"

namespace hone::cli {

// What a run says last: why it ended, what it used and found, and what to try next.
void print_summary(const Context& context, const RunResult& result);

// Of one run for each problem of a profile.
void print_profiled_summary(const Context& context, const std::vector<RunResult>& results);

}  // namespace hone::cli
