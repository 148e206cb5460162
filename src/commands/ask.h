#pragma once

#include <optional>
#include <string>

#include "commands/project.h"
#include "search/attempt_recorder.h"

namespace hone {

struct AskRequest {
  std::optional<Shape> shape;         // a benchmark shape; otherwise the search chooses
  std::string name = "outside";       // of whoever answers
  AttemptRecorder::Observer on_seed;  // hears of each starting kernel that has to be judged first
};

struct AskResult {
  Call call;  // tell() takes its id
};

// Records the prompt that a run would send next, for someone else to answer.
AskResult ask(Project& project, const AskRequest& request);

}  // namespace hone
