// OpenAI's Responses API.
#include "llm/api.h"
#include "llm/billing.h"
#include "llm/model_versions.h"
#include "support/hash.h"

namespace hone::llm {
namespace openai_responses {

using End = Completion::End;

json input(const Prompt& prompt) {
  json all = json::array({{{"role", "user"}, {"content", prompt.user}}});
  for (const Round& round : prompt.history) {
    if (round.native.empty()) {
      all.push_back({{"role", "assistant"}, {"content", plain_text(round)}});
    } else {
      for (const json& item : json::parse(round.native)) all.push_back(item);
    }
    for (size_t i = 0; i < round.results.size(); ++i)
      all.push_back(
          {{"type", "function_call_output"}, {"call_id", round.calls[i].id}, {"output", round.results[i].text}});
    if (!round.remark.empty()) all.push_back({{"role", "user"}, {"content", round.remark}});
  }
  return all;
}

Request request(const Query& query) {
  json body{{"model", query.settings.model},
            {"input", input(query.prompt)},
            {"max_output_tokens", query.max_tokens},
            {"prompt_cache_key", "hone-" + content_hash({query.prompt.system})},
            {"stream", true},
            {"store", false}};
  for (const Tool& tool : query.prompt.tools) {
    body["tools"].push_back({{"type", "function"},
                             {"name", tool.name},
                             {"description", tool.description},
                             {"parameters", json::parse(tool.schema)},
                             {"strict", false}});
  }
  // The server stores nothing, so reasoning can come back only in this form.
  if (!query.prompt.tools.empty()) body["include"] = json::array({"reasoning.encrypted_content"});
  if (takes_cache_breakpoints(query.settings.model) && !query.older_form && query.prompt.tools.empty()) {
    // Left to themselves, these models cache up to the end of the last message, which only an episode repeats.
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

void keep_item(const json& item, Transcript& transcript) {
  transcript.put(transcript.next_place(), item);
  if (field(item, {"type"}) != "function_call") return;
  transcript.call_bytes += text_of(field(item, {"name"})).size() + text_of(field(item, {"arguments"})).size();
}

void read_ending(const json& response, bool incomplete, Transcript& transcript) {
  read_output(response, transcript);
  if (transcript.pieces.empty()) {
    for (const json& item : items(field(response, {"output"}))) keep_item(item, transcript);
  }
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
  if (type == "response.function_call_arguments.delta") transcript.piece_bytes += delta.size();  // as a sign of life
  if (type == "response.output_item.done") keep_item(field(event, {"item"}), transcript);
  if (type == "response.completed" || type == "response.incomplete" || type == "response.failed") {
    read_ending(response, type == "response.incomplete", transcript);
  }
  if (type == "response.failed") {
    transcript.end = End::failed;
    transcript.error = field(response, {"error"});
  }
}

ModelMessage message(const Transcript& transcript, const Prompt& prompt) {
  ModelMessage said;
  for (const auto& [place, piece] : transcript.pieces) {
    json item = piece.value;
    if (field(item, {"type"}) == "function_call") {
      if (text_of(field(item, {"call_id"})).empty()) item["call_id"] = made_up_id(prompt, said.calls.size());
      const std::string arguments = text_of(field(item, {"arguments"}));
      said.calls.push_back({text_of(field(item, {"call_id"})), text_of(field(item, {"name"})), arguments});
      if (!parse_in_order(arguments).is_object()) item["arguments"] = "{}";
    }
    said.native.push_back(item);
  }
  return said;
}

}  // namespace openai_responses

const Api kOpenAiResponses{"Authorization: Bearer ", "prompt_cache_", openai_responses::request, openai_responses::read,
                           openai_responses::message};

}  // namespace hone::llm
