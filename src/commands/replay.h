#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/project.h"

namespace hone {

struct ReplayRequest {
  std::optional<AttemptId> attempt;  // in place of the champions
};

struct Replayed {
  Route route;  // with its champion only where the recorded time compares with this one
  Verdict verdict;

  [[nodiscard]] std::optional<ShapeResult> timing() const;  // nothing unless it is correct and was timed
};

struct ReplayResult {
  Bench bench;         // the conditions of this replay
  std::string change;  // how they differ from those of the recorded times; empty if they do not
  std::vector<Replayed> replays;
  std::optional<Micros> score;
  std::optional<double> error;  // of a lossy problem: the worst

  [[nodiscard]] bool passed() const;
};

// Compiles, checks and times the champions again, and records nothing.
ReplayResult replay(Project& project, const ReplayRequest& request);

}  // namespace hone
