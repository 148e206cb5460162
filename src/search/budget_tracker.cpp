#include "search/budget_tracker.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/language_model.h"

namespace hone {
namespace {

constexpr double kFirstTokensPerByte = 0.5;  // code takes about 0.3
constexpr double kMargin = 1.2;              // over the most tokens seen so far
constexpr double kFirstFee = 1.1;            // gateways add about 5%
constexpr int64_t kShortestLimit = 1024;     // a reply with less room is not worth its prompt
constexpr int64_t kAmpleLimit = 32000;
constexpr Seconds kBudgetPoll{0.1};

int64_t round_up(double tokens) { return static_cast<int64_t>(std::ceil(tokens)); }

}  // namespace

void BudgetTracker::Billing::learn(const Reservation& reservation, const Answer& answer) {
  const Usage& usage = answer.usage;
  has_answered = has_answered || usage.tokens() > 0;
  longest_reply = std::max(longest_reply, usage.output);
  overrun = std::max(overrun, usage.output - reservation.max_tokens);
  if (answer.estimated) return;
  if (usage.usd > 0) price = price_as_billed(price.value_or(Price()), usage);
  if (usage.input == 0 || reservation.prompt_bytes == 0) return;
  const double rate = static_cast<double>(usage.input) / static_cast<double>(reservation.prompt_bytes);
  tokens_per_byte = std::max(tokens_per_byte.value_or(0), rate);
}

Reservation BudgetTracker::Billing::worst_case(const Demand& demand, int64_t max_tokens) const {
  const double rate = tokens_per_byte ? kMargin * *tokens_per_byte : kFirstTokensPerByte;
  Usage usage{.input = std::max(demand.least_input, round_up(rate * static_cast<double>(demand.prompt_bytes))),
              .output = max_tokens + round_up(kMargin * static_cast<double>(overrun))};
  usage.usd = std::max(cost_of(usage, 0, price), cost_of(usage, usage.input, price)) * (has_answered ? 1 : kFirstFee);
  return {max_tokens, usage, demand.least_input > 0 ? 0 : demand.prompt_bytes};
}

int64_t BudgetTracker::Billing::longest_affordable(const ModelSettings& model, const Demand& demand) const {
  const auto limits = std::views::iota(int64_t{1}, model.reply_limit() + 1);
  const auto is_affordable = [&](int64_t limit) {
    return !demand.most_usd || worst_case(demand, limit).usage.usd <= std::max(*demand.most_usd, 0.0);
  };
  return static_cast<int64_t>(std::ranges::partition_point(limits, is_affordable) - limits.begin());
}

BudgetTracker::Billing& BudgetTracker::billing_of(const ModelSettings& model) {
  return billings_.try_emplace({model.url, model.model}, Billing{model.price}).first->second;
}

void BudgetTracker::recall(const ModelSettings& model, const Answer& answer) {
  if (answer.estimated) return;  // what a kill left open says nothing of the bills
  const std::lock_guard lock(mutex_);
  billing_of(model).learn({.max_tokens = model.reply_limit()}, answer);
}

bool BudgetTracker::has_attempts() const { return !budget_.attempts || account_.attempts < *budget_.attempts; }

bool BudgetTracker::allows_attempt() const {
  const std::lock_guard lock(mutex_);
  return has_attempts();
}

bool BudgetTracker::take_attempt() {
  const std::lock_guard lock(mutex_);
  if (!has_attempts()) return false;
  ++account_.attempts;
  return true;
}

void BudgetTracker::return_attempt() {
  const std::lock_guard lock(mutex_);
  --account_.attempts;
}

bool BudgetTracker::fits(const Usage& usage) const {
  Usage total = account_.settled;
  total += account_.reserved;
  total += usage;
  return (!budget_.usd || total.usd <= *budget_.usd) && (!budget_.tokens || total.tokens() <= *budget_.tokens);
}

bool BudgetTracker::episode_affords(const ModelSettings& model, const Demand& demand) {
  const std::lock_guard lock(mutex_);
  return billing_of(model).longest_affordable(model, demand) >= std::min(kShortestLimit, model.reply_limit());
}

// The reply's limit shrinks to what is left: with no call in flight down to the longest reply so far, and beside other
// calls only where the user has set none and the rest is still ample.
std::optional<Reservation> BudgetTracker::quote(const ModelSettings& model, const Demand& demand) {
  const Billing& billing = billing_of(model);
  // Until its first bill, nobody knows what a model really costs.
  if ((budget_.usd || budget_.tokens) && !billing.has_answered && billing.open_calls > 0) return std::nullopt;

  const int64_t most = std::max<int64_t>(billing.longest_affordable(model, demand), 1);
  const int64_t beside_others = model.max_tokens ? most : std::max(kAmpleLimit, 2 * billing.longest_reply);
  const int64_t least =
      std::min(most, open_calls_ > 0 ? beside_others : std::max(kShortestLimit, billing.longest_reply));
  const auto limits = std::views::iota(least, most + 1);
  const auto too_dear = std::ranges::partition_point(
      limits, [&](int64_t limit) { return fits(billing.worst_case(demand, limit).usage); });
  if (too_dear != limits.begin()) return billing.worst_case(demand, *(too_dear - 1));
  if (open_calls_ == 0) shortfall_ = describe_shortfall(billing.worst_case(demand, least).usage);
  return std::nullopt;
}

std::string BudgetTracker::describe_shortfall(const Usage& need) const {
  if (budget_.usd && account_.settled.usd + need.usd > *budget_.usd) {
    return fmt::format("the budget of ${:g} is used: another call could cost ${:.2g}", *budget_.usd, need.usd);
  }
  return fmt::format("the budget of {} tokens is used: another call could take {}", budget_.tokens.value_or(0),
                     need.tokens());
}

std::optional<Reservation> BudgetTracker::reserve(const ModelSettings& model, const Demand& demand,
                                                  const std::function<bool()>& give_up) {
  while (!give_up()) {
    throw_if_stopped();
    std::unique_lock lock(mutex_);
    if (const std::optional<Reservation> reservation = shortfall_ ? std::nullopt : quote(model, demand)) {
      ++open_calls_;
      ++billing_of(model).open_calls;
      account_.reserved += reservation->usage;
      return reservation;
    }
    if (shortfall_) break;
    settled_.wait_for(lock, kBudgetPoll);
  }
  return std::nullopt;
}

void BudgetTracker::settle(const ModelSettings& model, const Reservation& reservation, const Answer& answer) {
  const std::lock_guard lock(mutex_);
  const Usage& held = reservation.usage;
  account_.reserved += {.input = -held.input, .output = -held.output, .usd = -held.usd};
  if (--open_calls_ == 0) account_.reserved = {};  // without the rounding errors
  account_.settled += answer.usage;
  Billing& billing = billing_of(model);
  --billing.open_calls;
  billing.learn(reservation, answer);
  settled_.notify_all();
}

bool BudgetTracker::allows_call() const {
  const std::lock_guard lock(mutex_);
  return has_attempts() && !shortfall_;
}

Account BudgetTracker::account() const {
  const std::lock_guard lock(mutex_);
  return account_;
}

std::optional<std::string> BudgetTracker::exhaustion() const {
  const std::lock_guard lock(mutex_);
  return has_attempts() ? shortfall_ : fmt::format("the budget of {} attempts is used", budget_.attempts.value_or(0));
}

std::optional<Seconds> time_left(const Budget& budget, const Spend& spend) {
  std::optional<Seconds> left;
  if (budget.time) left = *budget.time - spend.time;
  const auto consider = [&](const auto& limit, auto used) {
    if (!limit || used <= 0) return;
    const Seconds estimate = spend.time * (static_cast<double>(*limit) / static_cast<double>(used) - 1);
    left = std::min(left.value_or(estimate), estimate);
  };
  consider(budget.attempts, spend.attempts);
  consider(budget.usd, spend.usage.usd);
  consider(budget.tokens, spend.usage.tokens());
  return left;
}

}  // namespace hone
