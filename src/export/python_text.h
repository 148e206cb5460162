#pragma once

// Pieces of Python source. Whatever text they are given stays data.

#include <string>
#include <string_view>
#include <vector>

#include "core/formula.h"

namespace hone {

std::string python_string(std::string_view text);       // on one line
std::string python_long_string(std::string_view text);  // line for line, where that is safe
std::string python_list(const std::vector<std::string>& texts);
std::string python_list(const std::vector<int64_t>& numbers);
std::string python_name(const std::string& name);   // with a _ after one that is reserved
std::string python_comment(std::string_view text);  // one line, without its end

// With exact arithmetic, on a dict `d` of the dimensions.
std::string python_expression(const Expression& expression);

// The constants, codes and groups of hone/plan_format.cuh, and the size and PyTorch's type of each element.
std::string python_plan_format();

}  // namespace hone
