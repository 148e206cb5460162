// The Chat Completions API, which most servers speak.
#include <algorithm>
#include <initializer_list>

#include "llm/api.h"
#include "llm/billing.h"
#include "llm/model_versions.h"
#include "support/text.h"

namespace hone::llm {
namespace openai_chat {

using End = Completion::End;

Request request(const Query& query) {
  const ModelSettings& settings = query.settings;
  json body{
      {"model", settings.model},
      {"messages",
       {{{"role", "system"}, {"content", query.prompt.system}}, {{"role", "user"}, {"content", query.prompt.user}}}},
      {settings.max_tokens_field, query.max_tokens},
      {"stream", true},
      {"stream_options", {{"include_usage", true}}}};
  if (contains(settings.url, "openrouter")) {
    body["messages"][0]["content"] =
        json::array({{{"type", "text"}, {"text", query.prompt.system}, {"cache_control", {{"type", "ephemeral"}}}}});
    if (!settings.effort.empty()) body["reasoning"] = {{"effort", settings.effort}};
  } else {
    if (!settings.effort.empty()) body["reasoning_effort"] = settings.effort;
    if (takes_cache_breakpoints(settings.model) && !query.older_form) {
      body["messages"][0]["content"] = json::array(
          {{{"type", "text"}, {"text", query.prompt.system}, {"prompt_cache_breakpoint", {{"mode", "explicit"}}}}});
      body["prompt_cache_options"] = {{"mode", "explicit"}};
    }
  }
  return {endpoint(settings.url, "", "/chat/completions"), body};
}

void read_usage(const json& counts, Transcript& transcript) {
  transcript.usage = {count_of(field(counts, {"prompt_tokens"})),
                      std::max(count_of(field(counts, {"prompt_tokens_details", "cached_tokens"})),
                               count_of(field(counts, {"prompt_cache_hit_tokens"}))),
                      count_of(field(counts, {"completion_tokens"})),
                      std::max(count_of(field(counts, {"completion_tokens_details", "reasoning_tokens"})),
                               count_of(field(counts, {"reasoning_tokens"})))};
  transcript.cache_written = count_of(field(counts, {"prompt_tokens_details", "cache_write_tokens"}));
  read_totals(counts, transcript);
  transcript.counted = true;
}

// Servers have many words for a reply that ended by itself: stop, eos, eos_token, end_turn. So a reason that names no
// trouble counts as one of them.
End end_of(const std::string& reason) {
  const auto names = [lower = lowercase(reason)](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return contains(lower, word); });
  };
  if (names({"length", "max_", "limit", "context"})) return End::truncated;
  if (names({"filter", "safety", "sensitive", "refus", "recitation", "guardrail"})) return End::refused;
  if (names({"error", "abort", "cancel", "fail", "timeout", "insufficient"})) return End::failed;
  return End::complete;
}

void read_choice(const json& choice, Transcript& transcript) {
  const json& message = field(choice, {choice.contains("delta") ? "delta" : "message"});
  const json& content = field(message, {"content"});
  transcript.text += text_of(content);
  for (const json& part : items(content)) {
    if (field(part, {"type"}) == "text") transcript.text += text_of(field(part, {"text"}));
  }
  transcript.thought_bytes +=
      text_of(field(message, {"reasoning_content"})).size() + text_of(field(message, {"reasoning"})).size();
  transcript.parts += items(field(message, {"reasoning_details"})).size();
  if (const std::string refusal = text_of(field(message, {"refusal"})); !refusal.empty()) {
    transcript.end = End::refused;
    transcript.reason += refusal;
  }

  const std::string reason = text_of(field(choice, {"finish_reason"}));
  if (transcript.end == End::refused || ((reason.empty() || reason == "null") && !choice.contains("message"))) return;
  transcript.reason = reason;
  transcript.end = end_of(reason);
}

void read(const json& event, Transcript& transcript) {
  if (event == "[DONE]" && !transcript.end) transcript.end = End::complete;
  if (const json& counts = field(event, {"usage"}); counts.is_object()) read_usage(counts, transcript);
  if (const json& choices = items(field(event, {"choices"})); !choices.empty()) read_choice(choices[0], transcript);
}

}  // namespace openai_chat

const Api kOpenAiChat{"Authorization: Bearer ", "prompt_cache_", openai_chat::request, openai_chat::read};

}  // namespace hone::llm
