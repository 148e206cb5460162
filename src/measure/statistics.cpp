#include "measure/statistics.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace hone {
namespace {

constexpr RaceLength kLandslide{3, 3};
constexpr double kClearSpeedup = 1.03;

size_t pairs_in(const Ratios& ratios) { return ratios.size() * ratios.front().size(); }

bool has_length(const Ratios& ratios, RaceLength length) {
  return pairs_in(ratios) >= length.pairs && ratios.front().size() >= length.rounds;
}

struct TrimmedMean {
  double mean = 0;
  double variance = 0;  // of that mean
  double degrees_of_freedom = 0;
};

TrimmedMean trimmed_mean_of_logs(std::vector<double> values) {
  for (double& value : values) value = std::log(value);
  std::ranges::sort(values);
  const ptrdiff_t cut = std::ssize(values) / 5;
  const auto kept = static_cast<double>(std::ssize(values) - 2 * cut);
  const double mean = std::accumulate(values.begin() + cut, values.end() - cut, 0.0) / kept;

  // For the variance, the dropped values count as the nearest one that is kept.
  std::fill_n(values.begin(), cut, values.begin()[cut]);
  std::fill_n(values.rbegin(), cut, values.rbegin()[cut]);
  const double centre = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return {mean, squares / (kept * (kept - 1)), kept - 1};
}

}  // namespace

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

Speedup estimate_speedup(const Ratios& ratios, double confidence) {
  double sum = 0;
  double variance = 0;
  double welch_divisor = 0;
  for (const std::vector<double>& one_case : ratios) {
    const TrimmedMean part = trimmed_mean_of_logs(one_case);
    sum += part.mean;
    variance += part.variance;
    welch_divisor += part.variance * part.variance / part.degrees_of_freedom;
  }
  const auto cases = static_cast<double>(ratios.size());
  const double mean = sum / cases;
  double margin = 0;
  if (welch_divisor > 0) {
    const boost::math::students_t spread(variance * variance / welch_divisor);
    margin = quantile(spread, confidence) * std::sqrt(variance) / cases;
  }
  return {std::exp(mean), std::exp(mean - margin), std::exp(mean + margin), static_cast<int>(pairs_in(ratios))};
}

bool is_landslide(const Ratios& ratios) {
  if (!has_length(ratios, kLandslide)) return false;
  double logs = 0;
  for (const std::vector<double>& one_case : ratios) logs += std::log(std::ranges::min(one_case));
  return std::exp(logs / static_cast<double>(ratios.size())) > 2;
}

Decision StoppingRule::decide(const Ratios& ratios) const {
  if (is_landslide(ratios)) return Decision::faster;
  if (!has_length(ratios, least)) return Decision::undecided;
  const Speedup speedup = estimate_speedup(ratios, confidence);
  if (speedup.low > kLeastSpeedup) return Decision::faster;
  if (speedup.high < kLeastSpeedup) return Decision::not_faster;
  if (!has_length(ratios, speedup.high > kClearSpeedup ? most_if_promising : most)) return Decision::undecided;
  return benefit_of_doubt && speedup.estimate > kLeastSpeedup ? Decision::faster : Decision::not_faster;
}

}  // namespace hone
