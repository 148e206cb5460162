#pragma once

#include <string>
#include <vector>

#include "agent/code_blocks.h"
#include "agent/edited_files.h"

namespace hone {

// A file that a reply gives in full.
struct WholeFile {
  std::string name;
  size_t line = 0;  // where the reply has it
};

// Writes into the draft those blocks that are files, and passes over drafts, quotations and examples of use. With
// `has_edits`, a block that may be a mere part of the main file is one of those. Throws a bad_edit Fault for a file
// that the reply may not write.
std::vector<WholeFile> write_whole_files(EditedFiles& draft, const std::vector<CodeBlock>& blocks, bool has_edits);

// The block that is most likely meant as the main file although it is none, so that the compiler can say what it lacks.
// Null if none looks like CUDA.
const CodeBlock* best_partial_file(const std::vector<CodeBlock>& blocks);

}  // namespace hone
