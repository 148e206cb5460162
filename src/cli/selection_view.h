#pragma once

#include "cli/json_view.h"
#include "commands/kernel_selection.h"

namespace hone::cli {

// Tells, on stderr, where the kernels come from and which were passed over.
void say_selection(const KernelSelection& selection);

Json passed_over_json(const KernelSelection& selection);

}  // namespace hone::cli
