#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace hone::llm {

// A server's complaint that a request is too large.
struct LengthError {
  enum class Kind {
    context,  // the prompt does not fit, alone or together with the reply
    reply,    // the model writes fewer tokens than were asked for
    credit,   // the account cannot pay for as many
  };

  Kind kind = Kind::context;
  std::optional<int64_t> limit;
  std::optional<int64_t> prompt_tokens;
  bool names_reply = false;  // it speaks of the reply's tokens too
};

// Nothing if the error is about something else. No two servers word these alike, and few give them a code, so `body`
// is searched for the phrases that they use. `max_tokens` is what the request asked for.
std::optional<LengthError> read_length_error(int status, std::string_view body, int64_t max_tokens);

}  // namespace hone::llm
