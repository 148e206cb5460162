#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/units.h"

namespace hone {

// Dollars for a million tokens.
struct Price {
  double input = 0, cached = 0, cache_write = 0, output = 0;
};

// An HTTP header that goes with every request to a model.
struct RequestHeader {
  std::string name;
  std::string value;
  std::string value_env;  // the variable that holds the value, if it is not written out
};

struct ModelSettings {
  static constexpr int64_t kDefaultMaxTokens = 64000;

  std::string api = "openai-chat";
  std::string url;
  std::string model;
  std::vector<std::string> command;  // for `api: command`, and for a coding agent, whose api is "agent"
  std::string key_env;
  std::string effort;
  std::optional<int64_t> max_tokens;            // as the user set it
  std::string max_tokens_field = "max_tokens";  // its name in the chat API
  std::string extra;                            // a JSON object that is laid over each request
  std::vector<RequestHeader> headers;
  std::optional<Price> price;
  bool tools = true;      // it works in episodes if its server allows
  Seconds patience{600};  // how long the server may make no progress
  Seconds outage{7200};   // how long a server that has answered before may keep failing

  // The most tokens that a call asks for. Where a server allows fewer, the call is repeated with fewer.
  [[nodiscard]] int64_t reply_limit() const { return max_tokens.value_or(kDefaultMaxTokens); }
};

}  // namespace hone
