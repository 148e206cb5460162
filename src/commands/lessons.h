#pragma once

#include <optional>
#include <vector>

#include "commands/project.h"

namespace hone {

struct LessonsRequest {
  std::optional<int64_t> forget;  // no later prompt has this one
};

// What episodes have recorded for later ones, on every problem of the ledger, newest first.
std::vector<Lesson> lessons(const Project& project, const LessonsRequest& request);

}  // namespace hone
