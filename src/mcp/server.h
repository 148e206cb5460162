#pragma once

#include <functional>

#include "mcp/protocol.h"

namespace hone::mcp {

struct Service {
  Offer offer;
  // Gets one call at a time, on a thread whose waits throw Interrupted if the client cancels it. Whatever else it
  // throws goes to the client as a failed call.
  std::function<ToolResult(const ToolCall&)> call;
};

// Answers the lines that come in on the descriptor `input`, until its end has come and every call has its result, or
// until a stop request. `send` gets whole lines, one at a time.
void serve(const Service& service, int input, const std::function<void(const std::string&)>& send);

}  // namespace hone::mcp
