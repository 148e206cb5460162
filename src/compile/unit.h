#pragma once

#include <string>
#include <vector>

#include "core/candidate.h"

namespace hone {

// The text that a compiler gets is a candidate's source between these pieces. The export builds the same text.

// Knob values and the prelude.
std::string unit_head(const KnobValues& knobs);

// The one-thread kernel `hone_plan_entry`, for a candidate or for a problem.
std::string plan_tail();
std::string problem_tail();

// Instantiates kernels. Kernel i gets the symbol signature_symbol(i) and, for the emulator, entry_symbol(i).
std::string kernel_tail(const std::vector<std::string>& kernels, bool emulated);
std::string signature_symbol(size_t index);
std::string entry_symbol(size_t index);

}  // namespace hone
