#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/project.h"

namespace hone {

// How a champion came about.
struct Victory {
  Shape shape;
  AttemptId design{};  // the attempt that brought its files; the tuner may have changed their knobs since
  std::string idea;    // that attempt's
  std::optional<AttemptId> rival;
  std::optional<Speedup> speedup;  // over the rival, in their race
};

struct BestResult {
  std::optional<Bench> bench;  // nothing if there are no champions
  bool problem_changed = false;
  std::vector<Champion> champions;
  std::vector<Victory> victories;  // one for each champion
};

// The champions of the bench that was used last. The setting `evaluator` chooses between a GPU's and the emulator's.
BestResult best(Project& project);

}  // namespace hone
