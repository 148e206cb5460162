#pragma once

#include "core/problem.h"
#include "support/files.h"

namespace hone {

// A kernel file with the headers that it includes. Each is looked for beside the file, and then among the problem's.
// Throws UsageError if a file cannot be read.
Candidate read_candidate(const fs::path& file, const Problem& problem);

}  // namespace hone
