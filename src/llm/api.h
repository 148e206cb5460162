#pragma once

#include "model/language_model.h"
#include "support/json_fields.h"

namespace hone::llm {

using nlohmann::json;

struct Query {
  const ModelSettings& settings;
  const Prompt& prompt;
  int64_t max_tokens;
  std::string continuation;  // from the transcript of an unfinished reply
};

struct Request {
  std::string url;
  json body;
  std::vector<std::string> headers;
};

// What the events of one reply have said so far.
struct Transcript {
  std::string text;
  size_t thought_bytes = 0;
  Usage usage;  // its dollars are set only by a server that names them
  int64_t cache_written = 0;
  bool counted = false;                // the usage is the server's last word
  std::optional<Completion::End> end;  // nothing until the closing event
  std::string reason;
  std::string continuation;
  json error;
};

// One wire protocol. Errors, retries and prices are the same for all, and are not its business.
struct Api {
  std::string_view key_header;  // the key follows it
  Request (*request)(const Query& query);
  void (*read)(const json& event, Transcript& transcript);  // an event, or a whole reply that was not streamed
};

extern const Api kAnthropic, kGemini, kOpenAiChat, kOpenAiResponses;

// `base` followed by what it still lacks of `version` and `path`.
std::string endpoint(const std::string& base, std::string_view version, std::string_view path);

}  // namespace hone::llm
