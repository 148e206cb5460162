#include "search/budget.h"

#include <fmt/core.h>

#include <algorithm>

namespace hone {

std::optional<std::string> exhausted(const Budget& budget, const Spend& spend, const Usage& next) {
  if (budget.attempts && spend.attempts >= *budget.attempts) return fmt::format("{} attempts", *budget.attempts);
  if (budget.time && spend.time >= *budget.time) return format_duration(*budget.time);
  const auto no_room = [](auto limit, auto used, auto more) { return used >= limit || used + more > limit; };
  if (budget.usd && next.tokens() > 0 && no_room(*budget.usd, spend.usage.usd, next.usd)) {
    return fmt::format("${:.2f}", *budget.usd);
  }
  if (budget.tokens && next.tokens() > 0 && no_room(*budget.tokens, spend.usage.tokens(), next.tokens())) {
    return fmt::format("{} tokens", *budget.tokens);
  }
  return std::nullopt;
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
