#pragma once

#include <string>
#include <vector>

#include "commands/project.h"

namespace hone {

// A problem's inputs as the user gave them.
struct TensorFiles {
  Shape shape;
  std::vector<std::string> tensors;
  bool unbatched = false;    // the batch dimension was left out, so the outputs leave it out too
  bool safetensors = false;  // one came in that format, so the outputs do
};

// One .npy or .safetensors file for each input, in the problem's order, or one .safetensors file that holds them all by
// name. Throws UsageError if they do not fit the problem.
TensorFiles read_inputs(const Problem& problem, const std::vector<std::string>& files);

// FOLDER/NAME.npy for each output, or NAME.safetensors where the inputs were, or NumPy lacks the type.
std::vector<fs::path> output_paths(const Problem& problem, const TensorFiles& inputs, const fs::path& folder);

// Whether write_outputs() wrote a file that starts so.
bool is_written_output(const std::string& head);

void write_outputs(const Problem& problem, const TensorFiles& inputs, const std::vector<std::string>& outputs,
                   const std::vector<fs::path>& paths);

}  // namespace hone
