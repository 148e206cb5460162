#include "search/run_review.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "search/proposer.h"

namespace hone {
namespace {

constexpr size_t kListed = 3;

ShapeResult result_at(const Attempt& attempt, const Shape& shape) {
  const auto found = std::ranges::find(attempt.verdict.shapes, shape, &ShapeResult::shape);
  return found == attempt.verdict.shapes.end() ? ShapeResult() : *found;
}

// The fastest few whose rival `counts`.
template <typename Predicate>
std::vector<RaceSummary> best_races(const Ledger& ledger, std::vector<Measurement> results, const Predicate& counts) {
  std::ranges::stable_sort(results, std::greater(), &Measurement::speedup);
  std::vector<RaceSummary> races;
  for (const Measurement& measured : results) {
    if (races.size() == kListed) break;
    if (std::ranges::count(races, measured.attempt, &RaceSummary::attempt) > 0) continue;
    const Attempt attempt = ledger.attempt(measured.attempt);
    const ShapeResult result = result_at(attempt, measured.shape);
    if (!result.speedup || !result.rival || !counts(result)) continue;
    races.push_back({attempt.id, result.shape, *result.rival, *result.speedup, attempt.proposal.idea});
  }
  return races;
}

std::optional<Prospect> find_prospect(const Ledger& ledger, const Bench& bench,
                                      const std::vector<Champion>& champions) {
  std::optional<Prospect> best;
  double most_room = 0;
  for (const BenchShape& entry : bench.shapes) {
    const Champion* champion = champion_of(champions, entry.shape);
    if (champion == nullptr || entry.floor.count() <= 0) continue;
    const double above_floor = champion->time / entry.floor;
    if (entry.weight * std::log(above_floor) <= most_room) continue;
    most_room = entry.weight * std::log(above_floor);
    best = Prospect{entry.shape, champion->attempt, above_floor};
  }
  if (!best) return best;
  const std::vector<StepTime> steps = result_at(ledger.attempt(best->champion), best->shape).steps;
  Micros total{};
  for (const StepTime& step : steps) total += step.total;
  if (steps.size() < 2 || total.count() <= 0) return best;
  const StepTime& slowest = *std::ranges::max_element(steps, {}, &StepTime::total);
  best->slowest_step = slowest.name;
  best->step_share = slowest.total / total;
  return best;
}

}  // namespace

int64_t last_measurement(const Ledger& ledger, BenchId bench) {
  const std::vector<Measurement> all = ledger.measurements(bench);
  return all.empty() ? 0 : all.back().id;
}

double paired_gain(const Ledger& ledger, const Bench& bench, int64_t after) {
  double cases = 0;
  std::map<Shape, double> weights;
  for (const BenchShape& entry : bench.shapes) cases += weights[entry.shape] = entry.weight;
  double gain = 0;
  for (const Measurement& result : ledger.measurements(bench.id, after)) {
    if (result.promoted && result.speedup > 0) gain += weights[result.shape] / cases * std::log(result.speedup);
  }
  return std::exp(gain);
}

RunReview review_run(const Ledger& ledger, const Bench& bench, RunId run) {
  std::vector<Measurement> won;
  std::vector<Measurement> close;
  for (const Measurement& result : ledger.measurements(bench.id)) {
    if (result.run != run || result.proposer == to_string(Proposer::seed)) continue;
    if (result.promoted) {
      won.push_back(result);
    } else if (result.speedup > kNearMiss && result.proposer != to_string(Proposer::tuner)) {
      close.push_back(result);
    }
  }
  const std::vector<Champion> champions = ledger.champions(bench);
  const auto met_todays_champion = [&](const ShapeResult& result) {
    const Champion* champion = champion_of(champions, result.shape);
    return champion != nullptr && champion->attempt == result.rival;
  };
  return {best_races(ledger, won, [](const ShapeResult&) { return true; }),
          best_races(ledger, close, met_todays_champion), find_prospect(ledger, bench, champions)};
}

}  // namespace hone
