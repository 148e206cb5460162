#pragma once

#include <string>
#include <vector>

#include "measure/harness.h"

namespace hone {

enum class Stage {
  screen,   // a few pairs, to tell whether the full gate is worth its cost
  final,    // pairs until promotion is decided, and then a fresh confirmation
  measure,  // the challenger alone
  preview,  // a draft's screen, which decides nothing
};

struct RaceResult {
  bool won = false;  // always, if there is no champion to beat
  std::vector<CaseResult> cases;
  std::vector<CaseResult> champion_cases;  // only their times
  ShapeResult shape;
  bool disturbed = false;  // another process was using the device
};

// Times a challenger, interleaved with the champion, on the cases of one shape. Every timed call is checked, the
// champion's too: a Fault is that of the party that was announced last.
// A race that meets another process on the device is run once more, and marked if it meets one again.
RaceResult race(Harness& harness, LoadedProgram& challenger, LoadedProgram* champion, const std::vector<Case>& cases,
                Stage stage);

}  // namespace hone
