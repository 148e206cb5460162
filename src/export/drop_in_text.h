#pragma once

// The Python with which an export's kernels stand in for a module. problem/hone_import/drop_in.py does the work.

#include <string>

#include "core/problem.h"

namespace hone {

// A ModuleKernels for the problem of a module. The other arguments are Python for its last four fields.
std::string module_kernels_text(const Problem& problem, bool has_backward, const std::string& shape_of,
                                const std::string& reference, const std::string& run);

// The function patch(), for a list MODULES of those.
std::string patch_text(const std::string& prefix = "");

// The end of a single file: MODULES, patch(), and ModelNew if the problem has its class's source.
std::string drop_in_text(const Problem& problem, const std::string& function);

}  // namespace hone
