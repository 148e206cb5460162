#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hone {

// The symbols of the kernels and functions in `ptx` that hold an instruction, or call a function that does.
std::vector<std::string> functions_that_reach(std::string_view ptx, std::string_view instruction);

}  // namespace hone
