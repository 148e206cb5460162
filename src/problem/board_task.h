#pragma once

#include <optional>
#include <string>

#include "problem/scaffold.h"

namespace hone {

// The problem for a GPU MODE task folder. It runs the task's own reference.py, to learn its tensors. Without a name,
// the problem takes the board's, else the folder's. Throws UsageError for a task that hone cannot express.
Draft draft_from_task(const fs::path& folder, const std::optional<std::string>& name);

}  // namespace hone
