// Anthropic's Messages API.
#include "llm/api.h"

namespace hone::llm {
namespace {

using End = Completion::End;

Request request(const Query& query) {
  const json system{{"type", "text"}, {"text", query.prompt.system}, {"cache_control", {{"type", "ephemeral"}}}};
  json body{{"model", query.settings.model},
            {"max_tokens", query.max_tokens},
            {"stream", true},
            {"system", json::array({system})},
            {"messages", json::array({{{"role", "user"}, {"content", query.prompt.user}}})}};
  if (!query.settings.effort.empty()) {
    body["thinking"] = {{"type", "adaptive"}};
    body["output_config"] = {{"effort", query.settings.effort}};
  }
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
}

void read_block(const json& block, Transcript& transcript) {
  const std::string type = text_of(field(block, {"type"}));
  if (type == "text" || type == "text_delta") transcript.text += text_of(field(block, {"text"}));
  transcript.thought_bytes += text_of(field(block, {"thinking"})).size();
}

void read_stop(const json& holder, Transcript& transcript) {
  const std::string reason = text_of(field(holder, {"stop_reason"}));
  if (reason.empty()) return;
  transcript.reason = reason;
  if (reason == "end_turn" || reason == "stop_sequence") {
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
  if (type == "content_block_delta") read_block(field(event, {"delta"}), transcript);
  if (type != "message_delta" && type != "message") return;
  for (const json& block : items(field(event, {"content"}))) read_block(block, transcript);
  read_stop(type == "message" ? event : field(event, {"delta"}), transcript);
  read_usage(field(event, {"usage"}), transcript);
  transcript.counted = field(event, {"usage"}).is_object();
}

}  // namespace

const Api kAnthropic{"x-api-key: ", request, read};

}  // namespace hone::llm
