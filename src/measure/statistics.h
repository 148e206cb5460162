#pragma once

#include <vector>

#include "core/verdict.h"

namespace hone {

Timing summarize(std::vector<Micros> samples);

// The champion's time over the challenger's: for each case of a shape, one ratio for each round of the race.
// A round times one pair in every case.
using Ratios = std::vector<std::vector<double>>;

// The geometric mean of the cases' speed-ups, as in the score, from at least two rounds. Within a case it takes a 20%
// trimmed mean of the logarithms, so that a stray slow sample is dropped and a whole case never is. The interval sums
// the cases' variances (Yuen's) and has Welch's degrees of freedom. Each bound holds with the one-sided `confidence`.
Speedup estimate_speedup(const Ratios& ratios, double confidence);

// At least three rounds, and a gain above twofold even if each case counts with its worst pair.
bool is_landslide(const Ratios& ratios);

enum class Decision { undecided, faster, not_faster };

// A race has this length once it has both the pairs, in all cases together, and the rounds.
struct RaceLength {
  size_t pairs = 0;
  size_t rounds = 0;
};

// When to stop timing pairs.
struct StoppingRule {
  RaceLength least;
  RaceLength most;
  RaceLength most_if_promising;  // while the interval reaches up to a clear gain, as it does after stray samples
  double confidence = 0;
  bool benefit_of_doubt = false;  // whether a better estimate suffices once the pairs have run out

  [[nodiscard]] Decision decide(const Ratios& ratios) const;
};

// Two copies of one kernel differ by a few parts in a thousand through where their code and buffers lie, and more
// pairs do not average that away. So "no gain" reaches up to here.
constexpr double kLeastSpeedup = 1.005;

// Five rounds are the fewest from which the trimming drops a sample.
constexpr StoppingRule kScreen{{3, 2}, {8, 5}, {16, 10}, 0.9, true};          // is it a likely winner?
constexpr StoppingRule kPromotion{{8, 3}, {48, 10}, {96, 20}, 0.995, false};  // must be met twice, on fresh samples

}  // namespace hone
