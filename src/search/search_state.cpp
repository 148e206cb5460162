#include "search/search_state.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "search/proposer.h"

namespace hone {
namespace {

constexpr int64_t kRemembered = 600;  // calls; what is older has expired
constexpr double kPriceOfSimplicity = 1.01;

}  // namespace

SearchState::SearchState(const Ledger& ledger, Bench bench) : ledger_(ledger), bench_(std::move(bench)) {
  for (const Bench& other : ledger.benches(bench_.problem)) {
    if (other.id == bench_.id || other.emulated != bench_.emulated || other.accuracy != bench_.accuracy) continue;
    std::vector<Exchange> exchanges = ledger.exchanges(other.id, kRemembered);
    for (Exchange& exchange : std::views::reverse(exchanges)) {
      if (exchange.outcome != Outcome::promoted || exchange.dethroned) continue;
      exchange.detail += other.device == bench_.device ? " (measured earlier)" : " (on " + other.device + ")";
      earlier_wins_.push_back(exchange);
    }
  }
}

void SearchState::refresh() {
  if (holds_dethroned()) {
    standings_.clear();
    seen_ = 0;
  }
  for (const Measurement& result : ledger_.measurements(bench_.id, seen_)) take(result);
  exchanges_ = ledger_.exchanges(bench_.id, kRemembered);
  std::erase_if(exchanges_, [](const Exchange& exchange) { return exchange.dethroned || exchange.came_to_nothing; });
}

bool SearchState::holds_dethroned() const {
  const auto fell = [&](const std::optional<Measurement>& result) { return result && is_dethroned(result->attempt); };
  return std::ranges::any_of(standings_ | std::views::values, [&](const Standing& standing) {
    return fell(standing.champion) || fell(standing.start) ||
           std::ranges::any_of(standing.lineages | std::views::values, fell);
  });
}

void SearchState::take(const Measurement& result) {
  seen_ = result.id;
  Standing& standing = standings_[result.shape];
  if (result.promoted) standing.champion = result;
  if (result.promoted && result.proposer == to_string(Proposer::seed)) standing.start = result;
  if (result.promoted && !standing.start) standing.start = result;

  // A lucky timing does not displace a champion. A simpler file that is as fast does, as the one to build on.
  Measurement& best = standing.lineages.try_emplace(result.lineage, result).first->second;
  const bool reigns = standing.champion && standing.champion->lineage == result.lineage;
  const bool simpler = result.simplified && result.time < kPriceOfSimplicity * best.time;
  if (result.promoted || simpler || (!reigns && result.time < best.time)) best = result;
}

std::vector<Exchange> SearchState::exchanges_at(const Shape& shape) const {
  std::vector<Exchange> found;
  std::ranges::copy_if(exchanges_, std::back_inserter(found),
                       [&](const Exchange& exchange) { return exchange.call.turn.shape == shape; });
  return found;
}

std::vector<Measurement> SearchState::lineages(const Shape& shape) const {
  const std::optional<Measurement> best = champion(shape);
  if (!best) return {};
  std::vector<Measurement> members;
  for (const auto& [lineage, member] : standings_.at(shape).lineages) members.push_back(member);
  std::ranges::sort(members, {},
                    [&](const Measurement& member) { return std::pair(member.lineage != best->lineage, member.time); });
  return members;
}

std::optional<Measurement> SearchState::champion(const Shape& shape) const {
  return standings_.contains(shape) ? standings_.at(shape).champion : std::nullopt;
}

std::optional<Measurement> SearchState::start(const Shape& shape) const {
  return standings_.contains(shape) ? standings_.at(shape).start : std::nullopt;
}

double gain_of(const Exchange& exchange) {
  if (exchange.outcome != Outcome::promoted || !exchange.time || exchange.time->count() <= 0) return 0;
  return std::log(std::max(1.0, exchange.call.turn.to_beat / *exchange.time));
}

}  // namespace hone
