#include "llm/length_error.h"

#include <algorithm>
#include <regex>
#include <string>

#include "support/text.h"

namespace hone::llm {
namespace {

constexpr size_t kLongestBody = 2000;  // std::regex recurses over its input

bool has(const std::string& text, const char* pattern) { return std::regex_search(text, std::regex(pattern)); }

// What the first pattern that matches has captured.
std::optional<int64_t> number_in(const std::string& text, std::initializer_list<const char*> patterns) {
  for (const char* pattern : patterns) {
    std::smatch match;
    if (!std::regex_search(text, match, std::regex(pattern))) continue;
    const int64_t number = parse_integer(match.str(1)).value_or(0);
    if (number > 0 && number < 1'000'000'000) return number;
  }
  return std::nullopt;
}

bool is_about_context(const std::string& text) {
  return has(text,
             R"(context[ _](length|size|window|limit)|(prompt|input|messages?) (is |are )?too (long|large))"
             R"(|\) is too long|input token count|input length|prompt length|model[ _]len|request[ _]too[ _]large)"
             R"(|reduce the length|input tokens exceed|inputs\W+tokens|model token limit|above_max_length)");
}

std::optional<int64_t> context_limit(const std::string& text) {
  constexpr const char* kNamed =
      R"((?:context (?:length|size|window|limit)|(?:prompt|model) length|model_len|total_tokens))"
      R"((?: is| of| only|[ :=(])*(\d+))";
  return number_in(text, {R"(n_ctx\W+(\d+))", R"(\d \+ \d+ > (\d+))", R"((\d+) maximum)", kNamed,
                          R"((?:tokens allowed|limit|must be <=)(?: is| of|[ :=(])*(\d+))"});
}

std::optional<int64_t> prompt_count(const std::string& text) {
  return number_in(
      text, {R"(n_prompt_tokens\W+(\d+))", R"((\d+) \+ \d+ >)",
             R"((\d+) (?:tokens )?(?:in the messages|in your prompt|of text input|from the input|\W?inputs?\W+tokens))",
             R"((\d+) tokens >)",
             R"((?:resulted in|contains|token count|prompt|request|input|the first) \(?(?:length )?(\d+)\b(?! char))"});
}

// The largest number below the one asked for that is no part of a name, a date or a status.
std::optional<int64_t> reply_limit(const std::string& text, int64_t max_tokens) {
  const std::regex number(R"((?:^|[ \[(<=:,`'"]|\b[01]-)(\d{4,9})(?![\w-]|\.\d)( \(exclusive)?)");
  std::optional<int64_t> limit;
  for (std::sregex_iterator match(text.begin(), text.end(), number); match != std::sregex_iterator(); ++match) {
    const int64_t value = parse_integer(match->str(1)).value_or(0) - ((*match)[2].matched ? 1 : 0);
    if (value > 0 && value < max_tokens) limit = std::max(limit.value_or(0), value);
  }
  return limit;
}

}  // namespace

std::optional<LengthError> read_length_error(int status, std::string_view body, int64_t max_tokens) {
  using Kind = LengthError::Kind;
  const std::string text =
      std::regex_replace(lowercase(body.substr(0, kLongestBody)), std::regex(R"((\d),(?=\d{3}\b))"), "$1");
  // A rate limit passes, unless this one request is more than it ever allows.
  const bool passing = (status == 429 || has(text, "rate[ _]limit")) && !contains(text, "request too large");
  if (status == 401 || passing) return std::nullopt;

  if (const auto affordable = number_in(text, {R"(can only afford (\d+))"})) {
    return LengthError{.kind = Kind::credit, .limit = affordable, .names_reply = true};
  }
  const bool names_limit = has(text, R"(max(imum)?[ _]?(completion|output|new)?[ _]?tokens|(completion|output) token)");
  const bool bounds_reply = has(text, R"(max_\w*tokens\W+must be less than or equal)");
  if (status == 413 || (is_about_context(text) && !bounds_reply)) {
    LengthError error{Kind::context, context_limit(text), prompt_count(text),
                      names_limit || has(text, "completion|output|per min")};
    // vLLM stops counting at the first token that does not fit, so such a count says nothing.
    const int64_t over = error.prompt_tokens.value_or(0) + max_tokens - error.limit.value_or(0);
    if (over == 0 || over == 1 || contains(text, "at least")) error.prompt_tokens.reset();
    return error;
  }
  if (!names_limit ||
      !has(text, R"(too (large|high|big)|exceed|above|at most|less than|maximum|range|between|<=| > )")) {
    return std::nullopt;
  }
  return LengthError{.kind = Kind::reply, .limit = reply_limit(text, max_tokens), .names_reply = true};
}

}  // namespace hone::llm
