#include "search/strategy.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

namespace hone {
namespace {

constexpr int kFreshTurns = 2;            // after a win, they stay with the winner
constexpr double kNearTimeToBeat = 1.05;  // of the time to beat
constexpr double kLeastShare = 0.1;

bool yielded_file(Outcome outcome) {
  return outcome == Outcome::compile_error || outcome == Outcome::wrong || outcome == Outcome::crashed ||
         outcome == Outcome::timeout || outcome == Outcome::bad_plan;
}

// Turns since the last win, or since the last advice if `advice_counts`.
int stale_turns(const std::vector<Exchange>& exchanges, bool advice_counts) {
  const auto newest_first = std::views::reverse(exchanges);
  const auto last = std::ranges::find_if(newest_first, [&](const Exchange& exchange) {
    return exchange.outcome == Outcome::promoted || (advice_counts && exchange.call.turn.move == Move::advise);
  });
  return static_cast<int>(last - newest_first.begin());
}

class Strategist {
 public:
  Strategist(const SearchState& state, const SearchSettings& settings, Random& random, const TurnScope& scope)
      : state_(state), settings_(settings), random_(random), too_long_(scope.too_long), may_advise_(scope.may_advise) {
    for (const BenchShape& entry : state.bench().shapes) {
      if (scope.only.value_or(entry.shape) != entry.shape) continue;
      if (!state.champion(entry.shape)) {
        if (scope.blank) blanks_.push_back(entry.shape);
        continue;
      }
      const Measurement base = settings.strategy == Strategy::best_of_n ? state.start(entry.shape).value()
                                                                        : state.lineages(entry.shape).front();
      if (fits(base.attempt)) shapes_.push_back(entry);
    }
  }

  std::optional<Turn> choose() {
    if (shapes_.empty() && blanks_.empty()) return std::nullopt;
    const bool independent = settings_.strategy == Strategy::best_of_n;
    if (std::optional<Turn> turn = independent ? std::nullopt : repair()) return turn;
    if (std::optional<Turn> turn = independent ? std::nullopt : repair_fallen()) return turn;
    if (std::optional<Turn> turn = first_kernel()) return turn;
    if (independent) return sample_again();
    if (std::optional<Turn> turn = refine_rewrite()) return turn;
    return explore(choose_shape());
  }

 private:
  [[nodiscard]] Turn turn(Move move, const Shape& shape, std::optional<AttemptId> parent,
                          std::optional<AttemptId> other = {}) const {
    return {move, shape, parent, other, 0, state_.champion(shape).value_or(Measurement()).time};
  }

  [[nodiscard]] bool in_scope(const Shape& shape) const {
    return std::ranges::count(shapes_, shape, &BenchShape::shape) > 0 || std::ranges::count(blanks_, shape) > 0;
  }

  [[nodiscard]] bool fits(std::optional<AttemptId> kernel) const { return !kernel || !too_long_.contains(*kernel); }

  size_t draw(const std::vector<double>& weights) {
    return std::discrete_distribution<size_t>(weights.begin(), weights.end())(random_);
  }

  // Shapes without a champion get half of the turns, so that one that no model can serve does not starve the rest.
  std::optional<Turn> first_kernel() {
    if (blanks_.empty() || (!shapes_.empty() && draw({1, 1}) == 0)) return std::nullopt;
    return turn(Move::rewrite, blanks_.at(draw(std::vector<double>(blanks_.size(), 1))), std::nullopt);
  }

  Turn sample_again() {
    std::vector<double> weights;
    for (const BenchShape& entry : shapes_) weights.push_back(entry.weight);
    const Shape& shape = shapes_.at(draw(weights)).shape;
    return turn(Move::refine, shape, state_.start(shape).value().attempt);
  }

  [[nodiscard]] std::optional<Turn> repair() const {
    std::set<AttemptId> taken;
    for (const Exchange& exchange : std::views::reverse(state_.exchanges())) {
      const Turn& before = exchange.call.turn;
      if (before.move == Move::repair && before.other) taken.insert(*before.other);
      if (!exchange.attempt || !exchange.outcome || taken.contains(*exchange.attempt)) continue;
      const bool has_file = yielded_file(*exchange.outcome);
      if ((!has_file && exchange.outcome != Outcome::bad_edit) || before.repairs >= settings_.repairs) continue;
      const std::optional<AttemptId> parent = has_file ? exchange.attempt : before.parent;
      if (!in_scope(before.shape) || !fits(parent) || (parent && state_.is_dethroned(*parent))) continue;
      Turn next = turn(Move::repair, before.shape, parent, exchange.attempt);
      next.repairs = before.repairs + 1;
      return next;
    }
    return std::nullopt;
  }

  // A champion's fault is rare, or it would not have won. So it is nearer to a right kernel than a new design is.
  [[nodiscard]] std::optional<Turn> repair_fallen() const {
    if (settings_.repairs == 0) return std::nullopt;
    for (const auto& [attempt, shape, time] : state_.fallen()) {
      const std::optional<Measurement> champion = state_.champion(shape);
      if (!in_scope(shape) || !fits(attempt) || (champion && champion->time <= time)) continue;
      Turn next = turn(Move::repair, shape, attempt, attempt);
      next.repairs = 1;
      return next;
    }
    return std::nullopt;
  }

  // A rewrite is slower before it is faster, so it is refined a few times whatever its rank.
  [[nodiscard]] std::optional<Turn> refine_rewrite() const {
    for (const Exchange& rewrite : state_.exchanges()) {
      const Shape& shape = rewrite.call.turn.shape;
      if (rewrite.call.turn.move != Move::rewrite || !rewrite.attempt || !in_scope(shape)) continue;
      const std::vector<Measurement> lineages = state_.lineages(shape);
      const auto best = std::ranges::find(lineages, rewrite.lineage, &Measurement::lineage);
      if (best == lineages.end() || best == lineages.begin() || !fits(best->attempt)) continue;
      int turns = 0;
      bool busy = false;
      for (const Exchange& later : state_.exchanges()) {
        if (later.lineage != rewrite.lineage || later.call.turn.shape != shape) continue;
        turns += later.call.turn.move == Move::refine ? 1 : 0;
        busy = busy || (!later.outcome && later.call.turn.move == Move::refine);
      }
      if (turns < settings_.grace && !busy) return turn(Move::refine, shape, best->attempt);
    }
    return std::nullopt;
  }

  // The score is a geometric mean, so a shape can give its weight times the logarithm of its distance from the floor.
  Shape choose_shape() {
    std::vector<double> weights;
    for (const BenchShape& entry : shapes_) {
      const Micros time = state_.champion(entry.shape).value().time;
      const double room = entry.floor.count() > 0 ? std::log(std::max(time / entry.floor, 1.05)) : 1;
      const double stale = stale_turns(state_.exchanges_at(entry.shape), false);
      weights.push_back(entry.weight * room / (1 + stale / settings_.plateau));
    }
    return shapes_.at(draw(weights)).shape;
  }

  Turn explore(const Shape& shape) {
    const std::vector<Exchange> tried = state_.exchanges_at(shape);
    std::vector<Measurement> beam = state_.lineages(shape);
    std::erase_if(beam, [&](const Measurement& member) { return !fits(member.attempt); });
    beam.resize(std::min(beam.size(), static_cast<size_t>(settings_.beam)));
    const AttemptId best = beam.front().attempt;
    if (may_advise_ && stale_turns(tried, true) >= settings_.plateau) return turn(Move::advise, shape, best);
    if (stale_turns(tried, false) < kFreshTurns) return turn(Move::refine, shape, best);

    // Ideas that gained nothing alone may gain together.
    std::vector<AttemptId> partners;
    for (const Measurement& member : beam | std::views::drop(1)) partners.push_back(member.attempt);
    const size_t rivals = partners.size();
    for (const Exchange& exchange : std::views::reverse(tried) | std::views::take(2 * settings_.plateau)) {
      const bool near = exchange.time && *exchange.time < kNearTimeToBeat * exchange.call.turn.to_beat;
      if (near && exchange.outcome == Outcome::not_faster && exchange.attempt != best && fits(exchange.attempt))
        partners.push_back(exchange.attempt.value());
    }
    const auto any_of_first = [&](size_t count) { return partners.at(draw(std::vector<double>(count, 1))); };

    const bool advised = tried.back().call.turn.move == Move::advise;
    const bool narrow = std::cmp_less(beam.size(), settings_.beam);
    switch (
        draw({40, rivals > 0 ? 15.0 : 0, partners.empty() ? 0 : 15.0, (narrow ? 20.0 : 10) + (advised ? 60 : 0), 6})) {
      case 0:
        return turn(Move::refine, shape, best);
      case 1:
        return turn(Move::refine, shape, any_of_first(rivals));
      case 2:
        return turn(Move::combine, shape, best, any_of_first(partners.size()));
      case 3:
        return turn(Move::rewrite, shape, best);
      default:
        return turn(Move::simplify, shape, best);
    }
  }

  const SearchState& state_;
  const SearchSettings& settings_;
  Random& random_;
  const std::set<AttemptId>& too_long_;
  const bool may_advise_;
  std::vector<BenchShape> shapes_;  // those with a kernel to work on
  std::vector<Shape> blanks_;       // those that await their first
};

}  // namespace

std::optional<Turn> choose_turn(const SearchState& state, const SearchSettings& settings, Random& random,
                                const TurnScope& scope) {
  return Strategist(state, settings, random, scope).choose();
}

std::vector<double> model_shares(const std::vector<Exchange>& exchanges, const std::vector<ModelSettings>& models) {
  constexpr double kMostGain = 0.2;     // of one call, so that an early leap does not settle the matter
  constexpr double kPriorGain = 0.02;   // what a model is trusted with before it has won
  constexpr double kLeastCost = 0.002;  // dollars: even a free call takes a turn on the GPU
  std::vector<double> rates;
  for (const ModelSettings& model : models) {
    double gain = kPriorGain;
    double cost = 0;
    const bool is_listed_both_ways = std::ranges::any_of(models, [&](const ModelSettings& other) {
      return other.model == model.model && other.effort == model.effort && other.tools != model.tools;
    });
    bool was_tried = false;
    for (const Exchange& exchange : exchanges) {
      if (exchange.call.model != model.model || exchange.call.effort != model.effort) continue;
      was_tried = true;
      if (is_listed_both_ways && exchange.is_episode != model.tools) continue;
      gain += std::min(gain_of(exchange), kMostGain);
      cost += std::max(exchange.answer.usage.usd, kLeastCost);
    }
    if (!was_tried) {
      std::vector<double> only(models.size());
      only[rates.size()] = 1;
      return only;
    }
    rates.push_back(cost > 0 ? gain / cost : 0);
  }
  // A way of working that has had no call yet is trusted as far as the best.
  std::ranges::replace(rates, 0.0, std::ranges::max(rates));
  const double total = std::accumulate(rates.begin(), rates.end(), 0.0);
  const double even = 1.0 / static_cast<double>(models.size());
  for (double& rate : rates) rate = kLeastShare * even + (1 - kLeastShare) * rate / total;
  return rates;
}

}  // namespace hone
