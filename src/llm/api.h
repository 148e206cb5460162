#pragma once

#include <map>

#include "core/language_model.h"
#include "support/json_fields.h"

namespace hone::llm {

using json = nlohmann::ordered_json;  // a message goes back with its keys in their order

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

// A block, item or call of a reply, in the API's own form.
struct Piece {
  json value = json::object();
  std::string arguments;  // of a call, where they come as text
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

  std::map<int64_t, Piece> pieces;  // by their place in the reply
  size_t piece_bytes = 0;           // all that has gone into them
  size_t call_bytes = 0;            // the names and arguments among that

  [[nodiscard]] size_t visible_bytes() const { return text.size() + call_bytes; }

  // Each counts what it keeps, so that no stream can grow without limit.
  Piece& put(int64_t place, const json& value);
  void append(json& holder, const char* key, const std::string& more);  // to a string in a piece
  void append_arguments(Piece& piece, const std::string& more);
  [[nodiscard]] int64_t next_place() const { return pieces.empty() ? 0 : pieces.rbegin()->first + 1; }
};

// The model's part of a round.
struct ModelMessage {
  json native;  // null if the API would not take it back
  std::vector<ToolCall> calls;
};

// One wire protocol. Errors, retries and prices are the same for all, and are not its business.
struct Api {
  std::string_view key_header;     // the key follows it
  std::string_view newer_feature;  // the word, in lower case, by which an older model or server refuses a request
  Request (*request)(const Query& query);
  void (*read)(const json& event, Transcript& transcript);  // an event, or a whole reply that was not streamed
  ModelMessage (*message)(const Transcript& transcript, const Prompt& prompt);
};

extern const Api kAnthropic, kGemini, kOpenAiChat, kOpenAiResponses;

// `base` followed by what it still lacks of `version` and `path`. A query in `base` stays at the end.
std::string endpoint(const std::string& base, std::string_view version, std::string_view path);

// What stands for a round without a native message. Some APIs refuse an empty one.
std::string plain_text(const Round& round);

// An object, whatever the model wrote: servers refuse a history with malformed arguments.
json arguments_object(const std::string& text);

// For a call that came without one. Some templates want exactly nine letters and digits.
std::string made_up_id(const Prompt& prompt, size_t call);

}  // namespace hone::llm
