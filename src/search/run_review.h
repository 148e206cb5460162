#pragma once

// What a run has achieved, by the paired figures of its races: times that were taken apart also differ by
// the card's clock and heat.

#include <optional>
#include <string>
#include <vector>

#include "ledger/ledger.h"

namespace hone {

// One attempt's race at one shape.
struct RaceSummary {
  AttemptId attempt{};
  Shape shape;
  AttemptId rival{};
  Speedup speedup;
  std::string idea;
};

// Where most may still be gained.
struct Prospect {
  Shape shape;
  AttemptId champion{};
  double above_floor = 0;    // its time over the floor
  std::string slowest_step;  // empty unless its plan has several
  double step_share = 0;     // of the time of all steps
};

struct RunReview {
  std::vector<RaceSummary> wins;         // the largest first
  std::vector<RaceSummary> near_misses;  // new code that came close to today's champions, the closest first
  std::optional<Prospect> prospect;
};

// The id of the bench's latest measurement.
int64_t last_measurement(const Ledger& ledger, BenchId bench);

// The factor by which the promotions after that measurement have improved the score.
double paired_gain(const Ledger& ledger, const Bench& bench, int64_t after);

RunReview review_run(const Ledger& ledger, const Bench& bench, RunId run);

}  // namespace hone
