#pragma once

#include <string>
#include <vector>

#include "core/candidate.h"

namespace hone {

struct MarkedCandidate {
  Candidate candidate;
  std::vector<std::string> phases;  // by number. The first is what comes before a kernel's first mark
};

// The candidate with hone/profiler.cuh from `library` at work in its kernels and marks. Every line keeps its number.
// Throws a compile_error Fault if the marks have more names than a profile tells apart.
MarkedCandidate activate_marks(const Candidate& candidate, const Headers& library);

bool has_marks(const Candidate& candidate);

}  // namespace hone
