#pragma once

#include <string>
#include <string_view>

#include "model/program.h"

namespace hone {

// The registers, spills and shared memory that ptxas reports for `symbol`.
KernelUsage read_usage(std::string_view log, const std::string& symbol, const std::string& name);

std::string without_usage(std::string_view log);  // only the warnings and errors

std::string first_error(std::string_view log);

}  // namespace hone
