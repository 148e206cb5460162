// The Chat Completions API, which most servers speak.
#include <algorithm>
#include <initializer_list>

#include "core/tool_json.h"
#include "llm/api.h"
#include "llm/billing.h"
#include "llm/model_versions.h"
#include "support/text.h"

namespace hone::llm {
namespace openai_chat {

using End = Completion::End;

// Of the piece that has the message's fields of reasoning. The others are calls.
constexpr int64_t kReasoningPlace = -1;

json messages(const Prompt& prompt) {
  json all =
      json::array({{{"role", "system"}, {"content", prompt.system}}, {{"role", "user"}, {"content", prompt.user}}});
  for (const Round& round : prompt.history) {
    all.push_back(round.native.empty() ? json{{"role", "assistant"}, {"content", plain_text(round)}}
                                       : json::parse(round.native));
    for (size_t i = 0; i < round.results.size(); ++i)
      all.push_back({{"role", "tool"}, {"tool_call_id", round.calls[i].id}, {"content", round.results[i].text}});
    if (!round.remark.empty()) all.push_back({{"role", "user"}, {"content", round.remark}});
  }
  return all;
}

Request request(const Query& query) {
  const ModelSettings& settings = query.settings;
  const std::vector<Tool>& tools = query.prompt.tools;
  json body{{"model", settings.model},
            {"messages", messages(query.prompt)},
            {settings.max_tokens_field, query.max_tokens},
            {"stream", true},
            {"stream_options", {{"include_usage", true}}}};
  for (const Tool& tool : tools) body["tools"].push_back({{"type", "function"}, {"function", tool_json<json>(tool)}});
  if (contains(settings.url, "openrouter")) {
    body["messages"][0]["content"] =
        json::array({{{"type", "text"}, {"text", query.prompt.system}, {"cache_control", {{"type", "ephemeral"}}}}});
    if (!tools.empty()) body["cache_control"] = {{"type", "ephemeral"}};
    if (!settings.effort.empty()) body["reasoning"] = {{"effort", settings.effort}};
  } else {
    if (!settings.effort.empty()) body["reasoning_effort"] = settings.effort;
    if (takes_cache_breakpoints(settings.model) && !query.older_form && tools.empty()) {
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

// It goes back under the name that it came with. Pieces of text that follow each other are one detail.
void keep_reasoning(const json& message, Transcript& transcript) {
  json& kept = transcript.pieces[kReasoningPlace].value;
  for (const char* key : {"reasoning_content", "reasoning"}) {
    if (field(message, {key}).is_string()) transcript.append(kept, key, text_of(field(message, {key})));
  }
  if (!field(message, {"reasoning_details"}).is_array()) return;
  json& details = kept["reasoning_details"];
  if (details.is_null()) details = json::array();
  const auto is_text = [](const json& detail) { return field(detail, {"type"}) == "reasoning.text"; };
  for (const json& detail : message["reasoning_details"]) {
    transcript.piece_bytes += compact_text(detail).size();
    if (details.empty() || !is_text(detail) || !is_text(details.back())) {
      details.push_back(detail);
      continue;
    }
    transcript.append(details.back(), "text", text_of(field(detail, {"text"})));
    if (!text_of(field(detail, {"signature"})).empty()) details.back()["signature"] = detail["signature"];
  }
}

// A call's later deltas have its index. Some servers give every call the same index, or none, and then a new id tells.
void keep_call(const json& delta, Transcript& transcript) {
  const std::string id = text_of(field(delta, {"id"})), name = text_of(field(delta, {"function", "name"}));
  const json& index = field(delta, {"index"});
  Piece* call = nullptr;
  for (auto& [place, piece] : transcript.pieces) {
    if (place != kReasoningPlace && (index.is_null() || field(piece.value, {"index"}) == index)) call = &piece;
  }
  const std::string known = call != nullptr ? text_of(field(call->value, {"id"})) : "";
  const bool is_another = id.empty() ? index.is_null() && !name.empty() : !known.empty() && id != known;
  if (call == nullptr || is_another) {
    call = &transcript.put(transcript.next_place(), delta);
    transcript.call_bytes += name.size();
  }
  if (!id.empty()) call->value["id"] = id;
  if (!name.empty() && text_of(field(call->value, {"function", "name"})).empty())
    call->value["function"] = {{"name", name}};
  const json& arguments = field(delta, {"function", "arguments"});
  transcript.append_arguments(*call, arguments.is_object() ? compact_text(arguments) : text_of(arguments));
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
  keep_reasoning(message, transcript);
  for (const json& call : items(field(message, {"tool_calls"}))) keep_call(call, transcript);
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

ModelMessage message(const Transcript& transcript, const Prompt& prompt) {
  ModelMessage said{{{"role", "assistant"}, {"content", transcript.text}}};
  for (const auto& [place, piece] : transcript.pieces) {
    if (place == kReasoningPlace) {
      said.native.update(piece.value);
      continue;
    }
    ToolCall call{text_of(field(piece.value, {"id"})), text_of(field(piece.value, {"function", "name"})),
                  piece.arguments};
    if (call.id.empty()) call.id = made_up_id(prompt, said.calls.size());
    json native = piece.value;
    native.erase("index");
    const bool well_formed = parse_in_order(call.arguments).is_object();
    native.update({{"id", call.id},
                   {"type", "function"},
                   {"function", {{"name", call.name}, {"arguments", well_formed ? call.arguments : "{}"}}}});
    said.native["tool_calls"].push_back(native);
    said.calls.push_back(call);
  }
  return said;
}

}  // namespace openai_chat

const Api kOpenAiChat{"Authorization: Bearer ", "prompt_cache_", openai_chat::request, openai_chat::read,
                      openai_chat::message};

}  // namespace hone::llm
