#pragma once

#include <string>
#include <vector>

#include "agent/edited_files.h"
#include "agent/file_label.h"
#include "core/outcome.h"

namespace hone {

constexpr size_t kEditLimit = 200;  // in one reply

Fault too_many_edits();

struct Edit {
  std::string search;  // whole lines
  std::string replacement;
  FileLabel file;
  size_t line = 0;  // where the reply has it
};

// Both throw a bad_edit Fault. A search text must match one place: in the file that the edit names, or else among the
// files shown. An edit with no search text adds the file that it names.
void apply_edit(EditedFiles& draft, const Edit& edit);
void apply_edits(EditedFiles& draft, const std::vector<Edit>& edits);

}  // namespace hone
