#pragma once

#include "cli/context.h"
#include "export/comparison.h"

namespace hone::cli {

// The table or the JSON of `hone replay --against`. The export's timings come first.
void print_comparison(Context& context, const std::vector<ImplementationTimings>& all);

}  // namespace hone::cli
