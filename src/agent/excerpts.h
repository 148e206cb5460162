#pragma once

// Tells a whole file from a block that shows only a part of one.

#include <string_view>

#include "core/candidate.h"

namespace hone {

bool has_plan(std::string_view code);  // in its code, and not just in a comment

// Whether it has a line such as "// ... the rest is unchanged" that `original` lacks.
bool omits_code(std::string_view code, std::string_view original);

// Whether the main file of `part` leans on `whole`: it omits code, lacks all includes, or uses something that `whole`
// defines and none of its own files does.
bool is_excerpt(const Candidate& part, std::string_view whole);

}  // namespace hone
