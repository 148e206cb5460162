#pragma once

#include <string>

#include "core/problem.h"
#include "support/files.h"

namespace hone {

std::vector<std::string> problem_names();  // under ./kernels and under hone's own

// `name` is a folder, or the name of one under ./kernels or under hone's own kernels/.
fs::path find_problem(const std::string& name);

// For a problem that another names: the one beside that other's folder comes first.
fs::path find_problem_beside(const fs::path& folder, const std::string& name);

Problem load_problem(const fs::path& folder);

}  // namespace hone
