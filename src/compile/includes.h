#pragma once

#include <map>
#include <string>
#include <string_view>

#include "compile/stand_ins.h"
#include "core/candidate.h"

namespace hone {

// Throws a compile_error Fault unless every #include names one of the candidate's headers, of `interface` or of CUDA's,
// and none of the candidate's hides one of the others. Compiler logs go to the model, so where there is no sandbox this
// is what keeps the user's files out of them. `library` only suggests names.
void check_includes(const Candidate& candidate, const Headers& interface, const Headers& library);

// The same files, with each #include of one of them naming it in full, after `prefix`. NVRTC does not look beside the
// including file, and the host compiler could find one of the system's by a short name.
Candidate with_full_includes(const Candidate& candidate, const std::string& prefix = "");

}  // namespace hone
