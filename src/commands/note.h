#pragma once

#include <optional>
#include <vector>

#include "commands/project.h"

namespace hone {

struct NoteRequest {
  bool clear = false;        // withdraw the problem's notes first
  std::optional<Note> note;  // to add
};

struct NoteResult {
  std::vector<Note> notes;  // those in force, oldest first
};

// Changes the advice that the problem's prompts carry, in a run that is going too.
NoteResult note(Project& project, const NoteRequest& request);

}  // namespace hone
