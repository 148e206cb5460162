#pragma once

#include "core/language_model.h"
#include "support/json_fields.h"

namespace hone::llm {

using nlohmann::json;

struct Query {
  const ModelSettings& settings;
  const Prompt& prompt;
  int64_t max_tokens;
  std::string continuation;  // from the transcript of an unfinished reply
  bool older_form = false;   // the server has refused the API's `newer_feature`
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
  size_t parts = 0;  // how many blocks of output have begun or ended: the only sign of hidden thinking
  Usage usage;       // as the server counts. Its dollars are set only by a server that names them
  int64_t cache_written = 0;
  int64_t total_tokens = 0;
  bool cost_is_partial = false;        // the dollars are a gateway's fee, without what the tokens cost
  bool counted = false;                // the usage is the server's last word
  std::optional<Completion::End> end;  // nothing until the closing event
  std::string reason;
  std::string continuation;
  json error;
};

// One wire protocol. Errors, retries and prices are the same for all, and are not its business.
struct Api {
  std::string_view key_header;     // the key follows it
  std::string_view newer_feature;  // the word, in lower case, by which an older model or server refuses a request
  Request (*request)(const Query& query);
  void (*read)(const json& event, Transcript& transcript);  // an event, or a whole reply that was not streamed
};

extern const Api kAnthropic, kGemini, kOpenAiChat, kOpenAiResponses;

// `base` followed by what it still lacks of `version` and `path`. A query in `base` stays at the end.
std::string endpoint(const std::string& base, std::string_view version, std::string_view path);

}  // namespace hone::llm
