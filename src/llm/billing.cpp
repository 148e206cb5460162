#include "llm/billing.h"

#include <algorithm>

namespace hone::llm {
namespace {

constexpr double kHiddenTokensPerSecond = 100;
constexpr int64_t kMostReplyBytesPerToken = 6;

double dollars_of(const json& value) { return value.is_number() ? std::clamp(value.get<double>(), 0.0, 1e9) : 0; }

// Most servers count cached tokens within the input and reasoning within the output, and some beside them.
Usage in_one_form(const Transcript& transcript) {
  Usage usage = transcript.usage;
  const int64_t cache = usage.cached + transcript.cache_written;
  if (std::max(usage.cached, transcript.cache_written) > usage.input) usage.input += cache;

  const int64_t beyond = transcript.total_tokens - usage.tokens();
  const int64_t visible = static_cast<int64_t>(transcript.visible_bytes()) / kMostReplyBytesPerToken;
  const bool only_covers_text = usage.output >= visible && usage.output - usage.reasoning < visible;
  if (beyond > 0 && beyond == cache && beyond != usage.reasoning) {
    usage.input += beyond;
  } else if (beyond > 0) {
    usage.output += beyond;
    usage.reasoning = std::max(usage.reasoning, beyond);
  } else if (usage.reasoning > usage.output || (transcript.total_tokens == 0 && only_covers_text)) {
    usage.output += usage.reasoning;
  }
  return usage;
}

}  // namespace

void read_totals(const json& counts, Transcript& transcript) {
  transcript.total_tokens = count_of(field(counts, {"total_tokens"}));
  const double cost = std::max({dollars_of(field(counts, {"cost"})), dollars_of(field(counts, {"cost", "total_cost"})),
                                dollars_of(field(counts, {"estimated_cost"}))});
  // With the user's own key for a provider, a gateway's cost is only its fee, and the provider bills the rest.
  const double upstream = dollars_of(field(counts, {"cost_details", "upstream_inference_cost"}));
  const json& own_key = field(counts, {"is_byok"});
  const bool fee_only = own_key == true || (own_key.is_null() && upstream > 2 * cost);
  transcript.usage.usd = fee_only ? cost + upstream : cost;
  transcript.cost_is_partial = fee_only && upstream == 0;
}

bool is_counted(const Transcript& transcript) {
  const Usage usage = in_one_form(transcript);
  return transcript.counted && transcript.end && usage.input > 0 &&
         (usage.output > 0 || transcript.visible_bytes() == 0);
}

Usage usage_of(const Query& query, const Transcript& transcript, Seconds time) {
  Usage usage = in_one_form(transcript);
  const bool counted = is_counted(transcript);
  if (!counted) {
    // A reply that broke off has lost its count, and is billed all the same, hidden thinking included.
    const Prompt& prompt = query.prompt;
    if (usage.input == 0)
      usage.input = estimate_tokens(prompt.system.size() + prompt.user.size() + prompt.episode_bytes());
    int64_t output = estimate_tokens(transcript.visible_bytes() + transcript.thought_bytes);
    if (!transcript.end) output = std::max(output, static_cast<int64_t>(time.count() * kHiddenTokensPerSecond));
    usage.output = std::max(usage.output, std::min(output, query.max_tokens));
  }
  const double by_price = cost_of(usage, transcript.cache_written, query.settings.price);
  if (usage.usd == 0 || transcript.cost_is_partial) {
    usage.usd += by_price;
  } else if (!transcript.end) {
    usage.usd = std::max(usage.usd, by_price);
  }
  return usage;
}

}  // namespace hone::llm
