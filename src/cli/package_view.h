#pragma once

#include "cli/json_view.h"
#include "commands/package.h"

namespace hone::cli {

// Tells, on stderr, where the kernels come from and which were left out.
void say_package_remarks(const PackageResult& package);

Json package_json(const PackageResult& package, const std::string& folder);
std::string package_text(const PackageResult& package, const std::string& folder);

}  // namespace hone::cli
