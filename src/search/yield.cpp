#include "search/yield.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hone {
namespace {

bool is_models_doing(const Exchange& exchange) { return exchange.outcome && !is_blameless(*exchange.outcome); }

// A champion that was dethroned was wrong all along.
std::optional<Outcome> final_outcome(const Exchange& exchange) {
  return exchange.dethroned ? Outcome::wrong : exchange.outcome;
}

std::map<CallId, double> score_gains(const Ledger& ledger, const Bench& bench) {
  double total = 0;
  std::map<Shape, double> weights;
  for (const BenchShape& entry : bench.shapes) total += weights[entry.shape] = entry.weight;
  std::map<CallId, double> gains;
  for (const Measurement& result : ledger.measurements(bench.id)) {
    if (result.call && result.promoted) gains[*result.call] += weights[result.shape] / total * std::log(result.speedup);
  }
  return gains;
}

}  // namespace

Rate wilson(int count, int trials) {
  if (trials == 0) return {};
  constexpr double kZ = 1.959964;
  const double n = trials;
  const double share = count / n;
  const double pull = kZ * kZ / n;
  const double centre = (share + pull / 2) / (1 + pull);
  const double reach = kZ * std::sqrt(share * (1 - share) / n + pull / (4 * n)) / (1 + pull);
  return {count, share, std::max(0.0, centre - reach), std::min(1.0, centre + reach)};
}

std::vector<Yield> yields(const Ledger& ledger, const std::vector<Bench>& benches, const Division& division,
                          std::optional<RunId> run) {
  std::map<std::array<std::string, 4>, Yield> groups;
  for (const Bench& bench : benches) {
    std::map<CallId, double> gains = score_gains(ledger, bench);
    for (const Exchange& exchange : ledger.exchanges(bench.id)) {
      const Call& call = exchange.call;
      if (!exchange.answered || run.value_or(call.run) != call.run || exchange.came_to_nothing) continue;
      if (division.by_effort && exchange.from_outside) continue;  // hone does not know their effort
      if (division.by_kind && call.turn.move == Move::advise) continue;
      const std::optional<Outcome> outcome = final_outcome(exchange);
      Yield& yield =
          groups[{division.by_model ? call.model : "", division.by_effort ? call.effort : "",
                  division.by_move ? to_string(call.turn.move) : "", division.by_kind ? kind_of(exchange) : ""}];
      yield.tool_calls += exchange.tool_calls;
      yield.device_time += exchange.device_time;
      ++yield.calls;
      yield.usage += exchange.answer.usage;
      yield.gain += gains[call.id];
      yield.judged += is_models_doing(exchange) ? 1 : 0;
      yield.correct.count += outcome && is_correct(*outcome) ? 1 : 0;
      yield.promoted.count += outcome == Outcome::promoted ? 1 : 0;
    }
  }
  std::vector<Yield> all;
  for (auto& [key, yield] : groups) {
    std::tie(yield.model, yield.effort, yield.move, yield.kind) = std::tuple_cat(key);
    yield.correct = wilson(yield.correct.count, yield.judged);
    yield.promoted = wilson(yield.promoted.count, yield.judged);
    all.push_back(yield);
  }
  return all;
}

std::optional<double> reward_of(const Exchange& exchange) {
  if (!is_models_doing(exchange)) return std::nullopt;
  if (exchange.dethroned) return 0;
  const bool promoted = exchange.outcome == Outcome::promoted;
  if ((!promoted && exchange.outcome != Outcome::not_faster) || !exchange.time || exchange.time->count() <= 0) return 0;
  const double speedup = exchange.call.turn.to_beat / *exchange.time;
  return std::log2(1 + (promoted ? speedup : std::min(speedup, 1.0)));
}

std::vector<double> advantages(const std::vector<double>& rewards) {
  const auto count = static_cast<double>(rewards.size());
  const double mean = std::accumulate(rewards.begin(), rewards.end(), 0.0) / count;
  double variance = 0;
  for (const double reward : rewards) variance += (reward - mean) * (reward - mean) / count;
  std::vector<double> scaled = rewards;
  for (double& reward : scaled) reward = variance > 1e-18 ? (reward - mean) / std::sqrt(variance) : 0;
  return scaled;
}

}  // namespace hone
