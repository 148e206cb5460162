#pragma once

#include <vector>

#include "agent/code_blocks.h"
#include "agent/edits.h"

namespace hone {

// Whether it is a unified diff, or the loose form of one that has no line numbers.
bool is_diff(const CodeBlock& block);

// One edit for each hunk. Its lines place it, since models miscount.
std::vector<Edit> edits_of_diff(const CodeBlock& block);

}  // namespace hone
