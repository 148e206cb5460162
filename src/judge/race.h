#pragma once

#include <string>
#include <vector>

#include "judge/harness.h"

namespace hone {

enum class Stage {
  screen,   // a few pairs, to tell whether the full gate is worth its cost
  final,    // pairs until promotion is decided, and then a fresh confirmation
  measure,  // the challenger alone
};

struct RaceResult {
  bool won = false;  // always, if there is no champion to beat
  std::vector<CaseResult> cases;
  ShapeResult shape;
  std::string forfeit;     // what the champion got wrong, if that is why it lost
  bool disturbed = false;  // another process was using the device
};

// Times a challenger, interleaved with the champion, on the cases of one shape. Every timed call is checked.
// A race that meets another process on the device is run once more, and marked if it meets one again.
RaceResult race(Harness& harness, Contestant& challenger, Contestant* champion, const std::vector<Case>& cases,
                Stage stage);

}  // namespace hone
