// The Chat Completions API, which most servers speak.
#include "llm/api.h"

namespace hone::llm {
namespace {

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
  if (settings.url.find("openrouter") != std::string::npos) {
    body["messages"][0]["content"] =
        json::array({{{"type", "text"}, {"text", query.prompt.system}, {"cache_control", {{"type", "ephemeral"}}}}});
    if (!settings.effort.empty()) body["reasoning"] = {{"effort", settings.effort}};
  } else if (!settings.effort.empty()) {
    body["reasoning_effort"] = settings.effort;
  }
  return {endpoint(settings.url, "", "/chat/completions"), body};
}

void read_usage(const json& counts, Transcript& transcript) {
  const json& cost = field(counts, {"cost"});
  transcript.usage = {count_of(field(counts, {"prompt_tokens"})),
                      std::max(count_of(field(counts, {"prompt_tokens_details", "cached_tokens"})),
                               count_of(field(counts, {"prompt_cache_hit_tokens"}))),
                      count_of(field(counts, {"completion_tokens"})),
                      count_of(field(counts, {"completion_tokens_details", "reasoning_tokens"})),
                      cost.is_number() ? std::max(cost.get<double>(), 0.0) : 0};
  transcript.cache_written = count_of(field(counts, {"prompt_tokens_details", "cache_write_tokens"}));
  transcript.counted = true;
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
  if (const std::string refusal = text_of(field(message, {"refusal"})); !refusal.empty()) {
    transcript.end = End::refused;
    transcript.reason += refusal;
  }

  const std::string reason = text_of(field(choice, {"finish_reason"}));
  if (transcript.end == End::refused || (reason.empty() && !choice.contains("message"))) return;
  transcript.reason = reason;
  transcript.end = End::failed;
  if (reason == "stop" || reason.empty()) transcript.end = End::complete;
  if (reason == "length") transcript.end = End::truncated;
  if (reason == "content_filter") transcript.end = End::refused;
}

void read(const json& event, Transcript& transcript) {
  if (event == "[DONE]" && !transcript.end) transcript.end = End::complete;
  if (const json& counts = field(event, {"usage"}); counts.is_object()) read_usage(counts, transcript);
  if (const json& choices = items(field(event, {"choices"})); !choices.empty()) read_choice(choices[0], transcript);
}

}  // namespace

const Api kOpenAiChat{"Authorization: Bearer ", request, read};

}  // namespace hone::llm
