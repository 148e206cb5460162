#pragma once

#include <string>
#include <vector>

#include "model/problem.h"
#include "support/files.h"

namespace hone::cli {

// A problem's inputs as the user gave them.
struct TensorFiles {
  Shape shape;
  std::vector<std::string> tensors;
  bool unbatched = false;  // the batch dimension was left out, so the outputs leave it out too
};

// One .npy file for each input, in the problem's order. Throws UsageError if they do not fit the problem.
TensorFiles read_inputs(const Problem& problem, const std::vector<std::string>& files);

// Writes FOLDER/NAME.npy for each output, and returns the paths.
std::vector<std::string> write_outputs(const Problem& problem, const TensorFiles& inputs,
                                       const std::vector<std::string>& outputs, const fs::path& folder);

}  // namespace hone::cli
