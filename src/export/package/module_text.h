#pragma once

#include "export/package/package.h"

namespace hone {

// An operator's parameters as Python names them: the inputs, then the dimensions that their sizes leave open.
std::vector<std::string> parameter_names(const Contract& contract);

// "rms_gate(x, gate) -> out"
std::string call_line(const Problem& problem);

std::string problems_text(const std::vector<PackagedOperator>& operators);   // _problems.py, which registers them
std::string functions_text(const std::vector<PackagedOperator>& operators);  // __init__.py

}  // namespace hone
