// Anthropic's Messages API.
#include <algorithm>

#include "core/tool_json.h"
#include "llm/api.h"
#include "llm/billing.h"
#include "llm/model_versions.h"
#include "support/text.h"

namespace hone::llm {
namespace anthropic {

using End = Completion::End;

// Models before 4.6 take a budget of tokens in place of an effort. It must be at least 1,024, and below max_tokens.
void add_thinking(const Query& query, json& body) {
  const std::string& effort = query.settings.effort;
  const std::optional<Version> version = version_of(query.settings.model, "claude");
  const bool older = query.older_form || (version && *version < Version{4, 6});
  if (!older && !parse_integer(effort)) {
    body["thinking"] = {{"type", "adaptive"}};
    body["output_config"] = {{"effort", effort}};
  } else if (const int64_t wanted = thinking_budget(effort); wanted > 0 && query.max_tokens > 1024) {
    const int64_t budget = std::max<int64_t>(std::min(wanted, query.max_tokens * 3 / 4), 1024);
    body["thinking"] = {{"type", "enabled"}, {"budget_tokens", budget}};
  }
}

json messages(const Prompt& prompt) {
  json all = json::array({{{"role", "user"}, {"content", prompt.user}}});
  for (const Round& round : prompt.history) {
    const json said = round.native.empty() ? json(plain_text(round)) : json::parse(round.native);
    json answer = json::array();
    for (size_t i = 0; i < round.results.size(); ++i) {
      answer.push_back({{"type", "tool_result"},
                        {"tool_use_id", round.calls[i].id},
                        {"content", round.results[i].text},
                        {"is_error", round.results[i].is_error()}});
    }
    if (!round.remark.empty()) answer.push_back({{"type", "text"}, {"text", round.remark}});
    all.push_back({{"role", "assistant"}, {"content", said}});
    all.push_back({{"role", "user"}, {"content", answer}});
  }
  return all;
}

Request request(const Query& query) {
  const json system{{"type", "text"}, {"text", query.prompt.system}, {"cache_control", {{"type", "ephemeral"}}}};
  json body{{"model", query.settings.model},
            {"max_tokens", query.max_tokens},
            {"stream", true},
            {"system", json::array({system})},
            {"messages", messages(query.prompt)}};
  for (const Tool& tool : query.prompt.tools) body["tools"].push_back(tool_json<json>(tool, "input_schema"));
  if (!query.prompt.tools.empty()) body["cache_control"] = {{"type", "ephemeral"}};  // it follows the history's end
  if (!query.settings.effort.empty()) add_thinking(query, body);
  return {endpoint(query.settings.url, "/v1", "/messages"), body, {"anthropic-version: 2026-10-21"}};
}

// Counts are cumulative, any may be left out, and `input_tokens` holds neither of the cache's.
void read_usage(const json& counts, Transcript& transcript) {
  Usage& usage = transcript.usage;
  int64_t uncached = usage.input - usage.cached - transcript.cache_written;
  const auto update = [&](std::initializer_list<const char*> path, int64_t& count) {
    if (field(counts, path).is_number()) count = count_of(field(counts, path));
  };
  update({"input_tokens"}, uncached);
  update({"cache_read_input_tokens"}, usage.cached);
  update({"cache_creation_input_tokens"}, transcript.cache_written);
  update({"output_tokens"}, usage.output);
  update({"output_tokens_details", "thinking_tokens"}, usage.reasoning);
  usage.input = uncached + usage.cached + transcript.cache_written;
  read_totals(counts, transcript);
}

void read_block(const json& block, Transcript& transcript) {
  const std::string type = text_of(field(block, {"type"}));
  if (type == "text" || type == "text_delta") transcript.text += text_of(field(block, {"text"}));
  transcript.thought_bytes += text_of(field(block, {"thinking"})).size();
}

void keep_block(int64_t place, const json& block, Transcript& transcript) {
  transcript.put(place, block);
  transcript.call_bytes += text_of(field(block, {"name"})).size();
}

void keep_delta(int64_t place, const json& delta, Transcript& transcript) {
  if (!transcript.pieces.contains(place)) return;
  Piece& piece = transcript.pieces.at(place);
  for (const char* key : {"text", "thinking", "signature"}) {
    if (field(delta, {key}).is_string()) transcript.append(piece.value, key, text_of(field(delta, {key})));
  }
  transcript.append_arguments(piece, text_of(field(delta, {"partial_json"})));
}

void read_stop(const json& holder, Transcript& transcript) {
  const std::string reason = text_of(field(holder, {"stop_reason"}));
  if (reason.empty()) return;
  transcript.reason = reason;
  if (reason == "end_turn" || reason == "tool_use" || reason == "stop_sequence" || reason == "stop" ||
      reason == "eos") {
    transcript.end = End::complete;
  } else if (reason == "max_tokens" || reason == "model_context_window_exceeded") {
    transcript.end = End::truncated;
  } else if (reason == "refusal") {
    transcript.end = End::refused;
    transcript.reason = text_of(field(holder, {"stop_details", "category"})) + " " +
                        text_of(field(holder, {"stop_details", "explanation"}));
  } else {
    transcript.end = End::failed;
  }
}

void read(const json& event, Transcript& transcript) {
  const std::string type = text_of(field(event, {"type"}));
  if (type == "message_start") read_usage(field(event, {"message", "usage"}), transcript);
  if (type == "content_block_start") read_block(field(event, {"content_block"}), transcript);
  if (type == "content_block_start" || type == "content_block_stop") ++transcript.parts;
  if (type == "content_block_delta") read_block(field(event, {"delta"}), transcript);
  const int64_t place = count_of(field(event, {"index"}));
  if (type == "content_block_start") keep_block(place, field(event, {"content_block"}), transcript);
  if (type == "content_block_delta") keep_delta(place, field(event, {"delta"}), transcript);
  if (type != "message_delta" && type != "message") return;
  for (const json& block : items(field(event, {"content"}))) {
    read_block(block, transcript);
    keep_block(transcript.next_place(), block, transcript);
  }
  read_stop(type == "message" ? event : field(event, {"delta"}), transcript);
  read_usage(field(event, {"usage"}), transcript);
  transcript.counted = field(event, {"usage"}).is_object();
}

ModelMessage message(const Transcript& transcript, const Prompt& prompt) {
  ModelMessage said;
  for (const auto& [place, piece] : transcript.pieces) {
    json block = piece.value;
    if (field(block, {"type"}) == "text" && trim(text_of(field(block, {"text"}))).empty()) continue;
    if (field(block, {"type"}) == "tool_use") {
      const std::string arguments = piece.arguments.empty() ? compact_text(field(block, {"input"})) : piece.arguments;
      if (text_of(field(block, {"id"})).empty()) block["id"] = made_up_id(prompt, said.calls.size());
      block["input"] = arguments_object(arguments);
      said.calls.push_back({text_of(field(block, {"id"})), text_of(field(block, {"name"})), arguments});
    }
    said.native.push_back(block);
  }
  return said;
}

}  // namespace anthropic

const Api kAnthropic{"x-api-key: ", "adaptive", anthropic::request, anthropic::read, anthropic::message};

}  // namespace hone::llm
