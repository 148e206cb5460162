#include "judge/statistics.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace hone {

Timing summarize(std::vector<Micros> samples) {
  std::ranges::sort(samples);
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(samples.size() - 1);
    const auto below = static_cast<size_t>(place);
    const size_t above = std::min(below + 1, samples.size() - 1);
    return samples[below] + (samples[above] - samples[below]) * (place - std::floor(place));
  };
  return {quantile(0.5), quantile(0.25), quantile(0.75), static_cast<int>(samples.size())};
}

Speedup estimate_speedup(const std::vector<double>& ratios, double confidence) {
  std::vector<double> logs(ratios.size());
  std::ranges::transform(ratios, logs.begin(), [](double ratio) { return std::log(ratio); });
  std::ranges::sort(logs);
  const ptrdiff_t cut = std::ssize(logs) / 5;
  const auto kept = static_cast<double>(std::ssize(logs) - 2 * cut);
  const double mean = std::accumulate(logs.begin() + cut, logs.end() - cut, 0.0) / kept;

  std::fill_n(logs.begin(), cut, logs.begin()[cut]);
  std::fill_n(logs.rbegin(), cut, logs.rbegin()[cut]);
  const double centre = std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(logs.size());
  double squares = 0;
  for (const double value : logs) squares += (value - centre) * (value - centre);
  const double margin =
      quantile(boost::math::students_t(kept - 1), confidence) * std::sqrt(squares / (kept * (kept - 1)));
  return {std::exp(mean), std::exp(mean - margin), std::exp(mean + margin), static_cast<int>(ratios.size())};
}

bool is_landslide(const std::vector<double>& ratios) { return ratios.size() >= 3 && std::ranges::min(ratios) > 2; }

Decision StoppingRule::decide(const std::vector<double>& ratios) const {
  if (is_landslide(ratios)) return Decision::faster;
  if (ratios.size() < least_pairs) return Decision::undecided;
  const Speedup speedup = estimate_speedup(ratios, confidence);
  if (speedup.low > kLeastSpeedup) return Decision::faster;
  if (speedup.high < kLeastSpeedup) return Decision::not_faster;
  if (ratios.size() < most_pairs) return Decision::undecided;
  return benefit_of_doubt && speedup.estimate > kLeastSpeedup ? Decision::faster : Decision::not_faster;
}

}  // namespace hone
