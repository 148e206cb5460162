#pragma once

#include <vector>

#include "model/verdict.h"

namespace hone {

Timing summarize(std::vector<Micros> samples);

// From the ratios (champion over challenger) of at least three pairs. It is a 20% trimmed mean of their logarithms with
// Yuen's interval, so a stray slow sample moves neither. Each bound holds with the one-sided `confidence`.
Speedup estimate_speedup(const std::vector<double>& ratios, double confidence);

enum class Decision { undecided, faster, not_faster };

// When to stop timing pairs.
struct StoppingRule {
  size_t least_pairs = 0;
  size_t most_pairs = 0;
  double confidence = 0;
  bool benefit_of_doubt = false;  // whether a better estimate suffices once the pairs have run out

  [[nodiscard]] Decision decide(const std::vector<double>& ratios) const;
};

// Two copies of one kernel differ by a few parts in a thousand through where their code and buffers lie, and more
// pairs do not average that away. So "no gain" reaches up to here.
constexpr double kLeastSpeedup = 1.005;

constexpr StoppingRule kScreen{3, 8, 0.9, true};         // is it a likely winner?
constexpr StoppingRule kPromotion{8, 48, 0.995, false};  // must be met twice, on fresh samples

// At least three pairs, each with a gain above twofold.
bool is_landslide(const std::vector<double>& ratios);

}  // namespace hone
