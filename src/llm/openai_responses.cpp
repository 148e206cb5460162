// OpenAI's Responses API.
#include "llm/api.h"
#include "llm/billing.h"
#include "llm/model_versions.h"
#include "support/hash.h"

namespace hone::llm {
namespace openai_responses {

using End = Completion::End;

Request request(const Query& query) {
  json body{{"model", query.settings.model},
            {"input", json::array({{{"role", "user"}, {"content", query.prompt.user}}})},
            {"max_output_tokens", query.max_tokens},
            {"prompt_cache_key", "hone-" + content_hash({query.prompt.system})},
            {"stream", true},
            {"store", false}};
  if (takes_cache_breakpoints(query.settings.model) && !query.older_form) {
    // Left to themselves, these models cache up to the end of the last message, which no later call repeats.
    const json prefix{
        {"type", "input_text"}, {"text", query.prompt.system}, {"prompt_cache_breakpoint", {{"mode", "explicit"}}}};
    body["input"].insert(body["input"].begin(), json{{"role", "developer"}, {"content", json::array({prefix})}});
    body["prompt_cache_options"] = {{"mode", "explicit"}};
  } else {
    body["instructions"] = query.prompt.system;
  }
  if (!query.settings.effort.empty()) body["reasoning"] = {{"effort", query.settings.effort}};
  return {endpoint(query.settings.url, "", "/responses"), body};
}

// The closing event repeats the output, which is all there is of a reply that was not streamed.
void read_output(const json& response, Transcript& transcript) {
  std::string text;
  for (const json& item : items(field(response, {"output"}))) {
    if (field(item, {"type"}) != "message") continue;
    for (const json& part : items(field(item, {"content"}))) {
      text += text_of(field(part, {"text"}));
      if (field(part, {"type"}) == "refusal") transcript.reason = text_of(field(part, {"refusal"}));
    }
  }
  if (transcript.text.empty()) transcript.text = text;
}

void read_ending(const json& response, bool incomplete, Transcript& transcript) {
  read_output(response, transcript);
  if (const json& counts = field(response, {"usage"}); counts.is_object()) {
    transcript.usage = {count_of(field(counts, {"input_tokens"})),
                        count_of(field(counts, {"input_tokens_details", "cached_tokens"})),
                        count_of(field(counts, {"output_tokens"})),
                        count_of(field(counts, {"output_tokens_details", "reasoning_tokens"}))};
    transcript.cache_written = count_of(field(counts, {"input_tokens_details", "cache_write_tokens"}));
    read_totals(counts, transcript);
    transcript.counted = true;
  }
  transcript.end = transcript.reason.empty() ? End::complete : End::refused;
  if (!incomplete) return;
  transcript.reason = text_of(field(response, {"incomplete_details", "reason"}));
  transcript.end = transcript.reason == "content_filter" ? End::refused : End::truncated;
}

void read(const json& event, Transcript& transcript) {
  const bool whole = field(event, {"object"}) == "response";
  const std::string type = whole ? "response." + text_of(field(event, {"status"})) : text_of(field(event, {"type"}));
  const json& response = whole ? event : field(event, {"response"});
  const std::string delta = text_of(field(event, {"delta"}));
  if (type == "response.output_text.delta") transcript.text += delta;
  if (type == "response.refusal.delta") transcript.reason += delta;
  if (type.starts_with("response.reasoning")) transcript.thought_bytes += delta.size();
  if (type.starts_with("response.output_item.")) ++transcript.parts;
  if (type == "response.completed" || type == "response.incomplete" || type == "response.failed") {
    read_ending(response, type == "response.incomplete", transcript);
  }
  if (type == "response.failed") {
    transcript.end = End::failed;
    transcript.error = field(response, {"error"});
  }
}

}  // namespace openai_responses

const Api kOpenAiResponses{"Authorization: Bearer ", "prompt_cache_", openai_responses::request,
                           openai_responses::read};

}  // namespace hone::llm
