#include "llm/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "support/text.h"

namespace hone::llm {
namespace {

using End = Completion::End;

constexpr size_t kMostPieces = 2000;

// Errors that no wait cures, though some come as a 429 or in mid-stream.
constexpr std::array<std::string_view, 11> kFinalCodes{
    "insufficient_quota", "spend_limit",          "credit_balance",   "usage_limit",     "billing_error",   "PerDay",
    "invalid_request",    "authentication_error", "permission_error", "not_found_error", "INVALID_ARGUMENT"};
constexpr std::array<std::string_view, 3> kPolicyCodes{"invalid_prompt", "bio_policy", "policy_violation"};

// Every field but the message, whose wording is not stable.
std::string codes_of(json error) {
  if (!error.is_object()) return "";
  error.erase("message");
  return compact_text(error);
}

bool has_any(const std::string& codes, const auto& known) {
  return std::ranges::any_of(known, [&](std::string_view code) { return contains(codes, code); });
}

std::optional<Seconds> named_wait(const json& error) {
  for (const json& detail : items(field(error, {"details"}))) {
    const std::string delay = text_of(field(detail, {"retryDelay"}));
    if (const auto seconds = parse_number(delay.substr(0, delay.find('s')))) return Seconds(*seconds);
  }
  return std::nullopt;
}

bool is_passing(int status, const HttpResponse& response) {
  if (response.should_retry) return *response.should_retry;
  return status < 300 || status == 408 || status == 409 || status == 429 || status >= 500 ||
         (status == 402 && response.retry_after);
}

}  // namespace

Received Reader::feed(std::string_view bytes) {
  const size_t before = progress();
  for (const std::string& data : events_.feed(bytes))
    take(trim(data) == "[DONE]" ? json("[DONE]") : parse_in_order(data));
  if (too_long()) return Received::too_much;
  return progress() == before ? Received::filler : Received::progress;
}

// Comments, pings and empty deltas leave it as it is.
size_t Reader::progress() const {
  return transcript_.text.size() + transcript_.thought_bytes + transcript_.reason.size() + transcript_.parts +
         transcript_.piece_bytes + static_cast<size_t>(transcript_.usage.tokens()) + (transcript_.end ? 1 : 0);
}

std::string Reader::error_body() const {
  const json& error = transcript_.error;
  // Some servers put the message beside the error, which is then only a status's name.
  if (error.is_null() || (error.is_string() && !events_.other_text().empty())) return events_.other_text();
  return text_of(field(error, {"message"})) + " " + codes_of(error);
}

void Reader::take(const json& event) {
  if (field(event, {"type"}) == "error" || field(event, {"object"}) == "error") transcript_.error = event;
  if (const json& error = field(event, {"error"}); !error.is_null()) transcript_.error = error;
  api_.read(event, transcript_);
}

bool Reader::too_long() const {
  return transcript_.visible_bytes() + transcript_.reason.size() > kReplyLimit ||
         transcript_.piece_bytes > 8 * kReplyLimit || transcript_.pieces.size() > kMostPieces ||
         transcript_.thought_bytes > 4 * kReplyLimit || events_.buffered() > 2 * kReplyLimit;
}

Completion Reader::finish(HttpResponse& response) {
  feed("\n\n");
  const json unframed = parse_in_order(events_.other_text());
  if (unframed.is_object()) take(unframed);
  for (const json& event : items(unframed)) take(event);

  Completion reply = response.status >= 300 || !transcript_.error.is_null() ? failure(response) : ending(response);
  reply.answer.text = clip(transcript_.text, kReplyLimit);
  return reply;
}

Completion Reader::failure(HttpResponse& response) const {
  const json& error = transcript_.error;
  const std::string codes = codes_of(error);
  std::string words = error.is_string() ? text_of(error) : text_of(field(error, {"message"}));
  if (words.empty()) words = error.is_null() ? trim(normalize_text(events_.other_text())) : codes;
  // A gateway's own message may say no more than that the provider failed.
  if (const std::string raw = text_of(field(error, {"metadata", "raw"})); !raw.empty()) words += ": " + raw;
  if (response.status >= 300) words = fmt::format("HTTP {}: {}", response.status, words);
  if (!response.retry_after) response.retry_after = named_wait(error);

  if (has_any(codes, kPolicyCodes)) return {End::refused, "the model refused: " + words};
  const int64_t named = count_of(field(error, {"code"}));
  const int status = response.status < 300 && named < 600 ? static_cast<int>(named) : response.status;
  // Some servers give every error the type invalid_request_error, so a status that says "try again" outranks it.
  const bool generic = status >= 408 && !has_any(replace_all(codes, "invalid_request", ""), kFinalCodes);
  const bool final = !is_passing(status, response) || (has_any(codes, kFinalCodes) && !generic);
  return {final ? End::rejected : End::failed, words};
}

Completion Reader::ending(const HttpResponse& response) const {
  if (too_long()) return {End::truncated, fmt::format("the reply is over the limit of {} MiB", kReplyLimit >> 20)};
  if (!transcript_.end && response.stopped) return {End::interrupted, "the run ended while the model was answering"};
  if (!transcript_.end) {
    return {End::failed,
            response.failure.empty() ? "the reply broke off, or is not in this API's form" : response.failure};
  }
  const std::string_view reason = trim(transcript_.reason);
  switch (*transcript_.end) {
    case End::complete:
      return {};
    case End::truncated:
      return {End::truncated, fmt::format("the reply was cut off ({}); the limit is max_tokens", reason)};
    case End::refused:
      return {End::refused, fmt::format("the model refused: {}", reason)};
    default:
      return {End::failed, fmt::format("the server ended the reply with: {}", reason)};
  }
}

}  // namespace hone::llm
