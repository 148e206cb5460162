#include "search/climb.h"

#include <algorithm>
#include <cmath>

namespace hone {
namespace {

constexpr int64_t kRemembered = 600;  // calls; what is older has expired
constexpr double kPriceOfSimplicity = 1.01;

}  // namespace

void Climb::refresh() {
  for (const Measurement& result : ledger_.measurements(bench_.id, seen_)) take(result);
  exchanges_ = ledger_.exchanges(bench_.id, kRemembered);
}

void Climb::take(const Measurement& result) {
  seen_ = result.id;
  Standing& standing = standings_[result.shape];
  if (result.promoted) standing.champion = result;
  if (result.promoted && result.proposer == "seed") standing.start = result;
  if (result.promoted && !standing.start) standing.start = result;

  // A lucky timing does not displace a champion. A simpler file that is as fast does, as the one to build on.
  Measurement& best = standing.families.try_emplace(result.family, result).first->second;
  const bool reigns = standing.champion && standing.champion->family == result.family;
  const bool simpler = result.simplified && result.time < kPriceOfSimplicity * best.time;
  if (result.promoted || simpler || (!reigns && result.time < best.time)) best = result;
}

std::vector<Exchange> Climb::exchanges_at(const Shape& shape) const {
  std::vector<Exchange> found;
  std::ranges::copy_if(exchanges_, std::back_inserter(found),
                       [&](const Exchange& exchange) { return exchange.call.turn.shape == shape; });
  return found;
}

std::vector<Measurement> Climb::families(const Shape& shape) const {
  const std::optional<Measurement> best = champion(shape);
  if (!best) return {};
  std::vector<Measurement> members;
  for (const auto& [family, member] : standings_.at(shape).families) members.push_back(member);
  std::ranges::sort(members, {},
                    [&](const Measurement& member) { return std::pair(member.family != best->family, member.time); });
  return members;
}

std::optional<Measurement> Climb::champion(const Shape& shape) const {
  return standings_.contains(shape) ? standings_.at(shape).champion : std::nullopt;
}

std::optional<Measurement> Climb::start(const Shape& shape) const {
  return standings_.contains(shape) ? standings_.at(shape).start : std::nullopt;
}

double gain_of(const Exchange& exchange) {
  if (exchange.outcome != Outcome::promoted || !exchange.time || exchange.time->count() <= 0) return 0;
  return std::log(std::max(1.0, exchange.call.turn.to_beat / *exchange.time));
}

}  // namespace hone
