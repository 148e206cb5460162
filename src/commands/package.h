#pragma once

#include "commands/kernel_selection.h"
#include "export/package/package.h"

namespace hone {

struct PackageRequest {
  fs::path folder;                         // its name is the package's
  std::vector<std::string> more_problems;  // beside the project's
  std::vector<RangeWish> range;
  std::optional<size_t> sweep;  // how many seeded shapes to judge for each problem
  bool force = false;           // replace files that hone did not write, or that were edited
};

struct PackageResult {
  std::string name;
  std::vector<PackagedOperator> operators;  // a backward pass before its forward one
  std::vector<KernelSelection> selections;  // for each
};

// Judges the problems' champions over a range of shapes, and writes them as a Python project.
PackageResult export_package(Project& project, const PackageRequest& request);

}  // namespace hone
