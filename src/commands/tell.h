#pragma once

#include <optional>
#include <string>

#include "commands/project.h"
#include "search/attempt_recorder.h"

namespace hone {

struct TellRequest {
  CallId prompt{};
  std::string reply;                  // as a model would write it, or just the text of a kernel
  std::optional<fs::path> file;       // where the reply came from: a .cu file brings the headers beside it
  AttemptRecorder::Observer on_seed;  // hears of each starting kernel that has to be judged first
};

struct TellResult {
  Turn turn;
  std::optional<Attempt> attempt;  // nothing for advice
};

// Throws UsageError unless ask() made this prompt and it has no answer yet.
void require_open_prompt(const Project& project, CallId prompt);

// Judges and records the reply to a prompt of ask(), and leaves the project at that prompt's problem and tier. After a
// UsageError, as for an empty reply, the prompt is still open.
TellResult tell(Project& project, const TellRequest& request);

}  // namespace hone
