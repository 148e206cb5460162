#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/problem.h"

namespace hone {

// The line that a reply starts with "Idea:", else its first line of prose.
std::string idea_of(std::string_view reply);

// The files that a reply asks for: those of `parent` with the reply's edits and whole files, and then exactly the
// headers that they include. It has no knob values. `shown` names the headers that the prompt showed, in which, beside
// the main file, an edit that names no file is looked for. Throws a Fault: no_code, truncated or bad_edit.
Candidate candidate_from(std::string_view reply, const Candidate& parent, const Problem& problem,
                         const std::vector<std::string>& shown);

}  // namespace hone
