#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/files.h"

namespace hone {

// A problem's folder before it is written.
struct Draft {
  std::string name;
  std::map<std::string, std::string> files;
  std::vector<std::string> choices;  // what an importer has chosen, in sentences
};

// The name of a problem's struct: MyOp for my_op.
std::string struct_name(const std::string& problem);

// A small problem that works, from templates/. Its reference is in PyTorch or in CUDA.
Draft draft_example(const std::string& name, bool with_torch);

// Throws UsageError if write_problem() would find something there already.
void require_vacant(const std::string& name);

// Writes all of the folder or nothing, and returns its path: kernels/NAME, or the name itself if that is a path.
// Throws UsageError if something is there already, or if the result does not load as a problem.
fs::path write_problem(const Draft& draft);

}  // namespace hone
