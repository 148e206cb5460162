#pragma once

// What a package says of itself.

#include "export/package/package.h"

namespace hone {

std::string about_text(const std::string& name, const std::vector<PackagedOperator>& operators);  // as JSON
std::string readme_text(const std::string& name, const std::vector<PackagedOperator>& operators);

// "batch 1 to 64, n 1 to 8192, and 2560 MiB of tensors"
std::string range_text(const Contract& contract, const ShapeRange& range);

}  // namespace hone
