#include "llm/token_limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <string_view>

namespace hone::llm {
namespace {

constexpr int64_t kShortReply = 4000;    // where halving ends
constexpr int64_t kLeastContext = 1024;  // no server has less, so a lower count is a placeholder or omits a cache
constexpr int64_t kTemplateTokens = 16;  // what a chat template may add

// Prompts take 3 to 4 bytes for a token. A count that is also a context's usual size needs less further evidence.
constexpr double kMostBytesPerToken = 6, kMostAtRoundCount = 4.2;

constexpr std::string_view kAdvice =
    "Give the server a larger context (Ollama: OLLAMA_CONTEXT_LENGTH, llama.cpp: --ctx-size, vLLM: --max-model-len), "
    "or choose another model";

size_t bytes_of(const Prompt& prompt) { return prompt.system.size() + prompt.user.size() + prompt.episode_bytes(); }

// Indentation and rules take hardly any tokens, so a run of one sign counts as one byte.
double dense_bytes(std::string_view text) {
  double bytes = 0;
  char last = 0;
  for (const char letter : text) {
    if (letter != last || std::isalnum(static_cast<unsigned char>(letter)) != 0) ++bytes;
    last = letter;
  }
  return bytes;
}

int64_t useful_reply(int64_t context) { return std::clamp<int64_t>(context / 8, 1024, 8000); }

bool is_round(int64_t count) {
  const auto most = static_cast<uint64_t>(count + 4);
  return most - std::bit_floor(most) <= 8;
}

}  // namespace

int64_t TokenLimits::allowed(const Prompt& prompt, int64_t max_tokens) const {
  const std::scoped_lock lock(mutex_);
  max_tokens = std::min(max_tokens, reply_.value_or(max_tokens));
  if (!context_) return max_tokens;
  const auto tokens = static_cast<int64_t>(1.05 * tokens_per_byte_ * static_cast<double>(bytes_of(prompt)));
  return std::min(max_tokens, std::max(*context_ - tokens, useful_reply(*context_)));
}

std::optional<int64_t> TokenLimits::lower(const LengthError& error, const Prompt& prompt, int64_t max_tokens) {
  using Kind = LengthError::Kind;
  const std::scoped_lock lock(mutex_);
  int64_t lowered = error.limit.value_or(std::max(max_tokens / 2, kShortReply));
  if (error.kind == Kind::credit && lowered < kShortReply) return std::nullopt;
  // Until a prompt has been answered, an error with no detail may be about the reply all the same.
  if (error.kind == Kind::context && !error.limit && !error.names_reply && longest_read_ > 0) return std::nullopt;
  const int64_t tokens = error.prompt_tokens.value_or(estimate_tokens(bytes_of(prompt)));
  const bool shares_context = error.kind == Kind::context && error.limit;
  if (shares_context) {
    const int64_t least = useful_reply(*error.limit);
    lowered = *error.limit - tokens - kTemplateTokens;
    if (!error.prompt_tokens && error.names_reply) lowered = std::max(std::min(lowered, max_tokens * 3 / 4), least);
    if (lowered < least) return std::nullopt;
  }
  if (lowered >= max_tokens) return std::nullopt;

  if (error.kind == Kind::reply) reply_ = lowered;
  if (shares_context) {
    context_ = error.limit;
    tokens_per_byte_ = static_cast<double>(tokens) / static_cast<double>(std::max<size_t>(bytes_of(prompt), 1));
  }
  return lowered;
}

std::optional<Overflow> TokenLimits::note_count(const Prompt& prompt, int64_t counted) {
  const std::scoped_lock lock(mutex_);
  const size_t bytes = bytes_of(prompt) - prompt.episode_bytes();
  const double most = static_cast<double>(counted) * (is_round(counted) ? kMostAtRoundCount : kMostBytesPerToken);
  if (dense_bytes(prompt.system) + dense_bytes(prompt.user) <= most) longest_read_ = std::max(longest_read_, bytes);
  // Some servers leave out of their count what they had cached: the system text, once they have read it.
  const bool cached = longest_read_ > 0 && !is_round(counted) && dense_bytes(prompt.user) <= most;
  if (bytes <= longest_read_ || counted < kLeastContext || cached) return std::nullopt;
  return Overflow{.limit = counted,
                  .fitting_bytes = std::max(longest_read_, static_cast<size_t>(counted) * 5 / 2),
                  .message = fmt::format("the server cut the prompt: it read {} tokens of about {}. {}", counted,
                                         estimate_tokens(bytes), kAdvice)};
}

Overflow overflow_of(const LengthError& error, const Prompt& prompt, const std::string& words) {
  const size_t bytes = bytes_of(prompt);
  double share = 0.7;
  if (error.limit) {
    const int64_t reply = std::min((error.names_reply ? 2 : 1) * useful_reply(*error.limit), *error.limit / 2);
    const int64_t tokens = std::max<int64_t>(error.prompt_tokens.value_or(estimate_tokens(bytes)), 1);
    share = std::min(0.9, static_cast<double>(*error.limit - reply) / static_cast<double>(tokens));
  }
  return {error.limit, error.prompt_tokens, static_cast<size_t>(share * static_cast<double>(bytes)),
          fmt::format("the prompt is too long for the server's context ({}). {}", words, kAdvice)};
}

}  // namespace hone::llm
