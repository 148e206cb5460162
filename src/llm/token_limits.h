#pragma once

#include <mutex>
#include <optional>

#include "core/language_model.h"
#include "llm/length_error.h"

namespace hone::llm {

// What one server has shown of how long a prompt and a reply may be. Several threads may use it at once.
class TokenLimits {
 public:
  // `max_tokens`, or less where the server is known to refuse that with this prompt.
  [[nodiscard]] int64_t allowed(const Prompt& prompt, int64_t max_tokens) const;

  // A lower limit with which to repeat a request that was refused. Nothing if that would not help, or would leave too
  // little for a useful reply.
  std::optional<int64_t> lower(const LengthError& error, const Prompt& prompt, int64_t max_tokens);

  // Takes the server's count of a prompt that it answered, caches included. Returns what it must have dropped, if any.
  std::optional<Overflow> note_count(const Prompt& prompt, int64_t counted);

 private:
  mutable std::mutex mutex_;
  std::optional<int64_t> reply_;
  std::optional<int64_t> context_;  // set only for a server that counts max_tokens against it
  double tokens_per_byte_ = 0;
  size_t longest_read_ = 0;  // the bytes of the longest prompt that was counted in full
};

// For a prompt that was refused with `words`.
Overflow overflow_of(const LengthError& error, const Prompt& prompt, const std::string& words);

}  // namespace hone::llm
