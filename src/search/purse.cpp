#include "search/purse.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "model/language_model.h"

namespace hone {
namespace {

constexpr int64_t kDefaultMaxTokens = 32000;
constexpr double kFirstTokensPerByte = 0.5;  // code takes about 0.3
constexpr double kMargin = 1.2;

double bytes_of(const Prompt& prompt) { return static_cast<double>(prompt.system.size() + prompt.user.size()); }

}  // namespace

bool Purse::allows_attempt() const { return !budget_.attempts || spend_.attempts < *budget_.attempts; }

Usage Purse::worst_case(const Prompt& prompt, const ModelSettings& model, int64_t output) const {
  const auto seen = tokens_per_byte_.find(model.model);
  const double rate = seen == tokens_per_byte_.end() ? kFirstTokensPerByte : kMargin * seen->second;
  Usage usage{.input = static_cast<int64_t>(std::ceil(rate * bytes_of(prompt))), .output = output};
  usage.usd = std::max(cost_of(usage, 0, model.price), cost_of(usage, usage.input, model.price));
  return usage;
}

bool Purse::fits(const Usage& usage) const {
  return (!budget_.usd || spend_.usage.usd + usage.usd <= *budget_.usd) &&
         (!budget_.tokens || spend_.usage.tokens() + usage.tokens() <= *budget_.tokens);
}

std::optional<Usage> Purse::quote(const Prompt& prompt, const ModelSettings& model) const {
  const int64_t most = model.max_tokens.value_or(kDefaultMaxTokens);
  const int64_t least = open_calls_ > 0 ? most : std::min(most, longest_reply_);
  const auto limits = std::views::iota(least, most + 1);
  const auto too_dear =
      std::ranges::partition_point(limits, [&](int64_t output) { return fits(worst_case(prompt, model, output)); });
  if (too_dear == limits.begin()) return std::nullopt;
  return worst_case(prompt, model, *(too_dear - 1));
}

void Purse::reserve(const Usage& quoted) {
  ++open_calls_;
  spend_.usage += quoted;
}

void Purse::settle(const Call& call, const Answer& answer) {
  --open_calls_;
  spend_.usage += {.input = -call.reserved.input, .output = -call.reserved.output, .usd = -call.reserved.usd};
  spend_.usage += answer.usage;
  longest_reply_ = std::max(longest_reply_, answer.usage.output);
  if (answer.estimated || answer.usage.input == 0) return;
  double& rate = tokens_per_byte_[call.model];
  rate = std::max(rate, static_cast<double>(answer.usage.input) / bytes_of(call.prompt));
}

std::string Purse::shortfall(const Prompt& prompt, const ModelSettings& model) const {
  const Usage need = worst_case(prompt, model, std::min(model.max_tokens.value_or(kDefaultMaxTokens), longest_reply_));
  if (budget_.usd && spend_.usage.usd + need.usd > *budget_.usd) {
    return fmt::format("the budget of ${:g} is used: another call could cost ${:.2g}", *budget_.usd, need.usd);
  }
  return fmt::format("the budget of {} tokens is used: another call could take {}", budget_.tokens.value_or(0),
                     need.tokens());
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
