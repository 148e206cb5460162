#pragma once

// The messages of the Model Context Protocol, as far as a server of tools needs them. It has two forms: up to
// 2025-11-25 a client opens with `initialize`, and from 2026-07-28 each request names its version.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/episode.h"

namespace hone::mcp {

constexpr size_t kLineLimit = size_t{8} << 20;

struct Offer {
  std::string instructions;
  std::vector<Tool> tools;
};

// A `tools/call` that awaits its result. Ids and tokens are kept as JSON, since they may be strings or numbers.
struct Request {
  std::string id;
  std::string progress_token;  // empty if the client wants no progress
  bool is_versioned = false;   // it has the later form
  ToolCall call;
};

// What one message from the client asks for. A notification may ask for nothing.
struct Incoming {
  std::string reply;  // to send at once
  std::optional<Request> request;
  std::string cancelled;  // the id of a request
};

// One for each message of the line, which may be a batch.
std::vector<Incoming> read_line(std::string_view line, const Offer& offer);

std::string result_line(const Request& request, const ToolResult& result);
std::string progress_line(const Request& request, int64_t progress);

}  // namespace hone::mcp
