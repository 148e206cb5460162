#pragma once

#include <memory>
#include <string>

#include "commands/episode_host.h"
#include "mcp/protocol.h"

namespace hone::cli {

// What `hone mcp` serves: the tools of an episode, and start, history, best and replay. A client has one episode at a
// time.
class McpTools {
 public:
  McpTools(const Project& project, std::string client) : project_(project), client_(std::move(client)) {}

  static mcp::Offer offer();
  ToolResult call(const ToolCall& call);

 private:
  ToolResult in_episode(const ToolCall& call);
  EpisodeState begin(const std::optional<Shape>& shape);
  EpisodeState resume(CallId id);
  std::string start(const ToolArguments& arguments);
  [[nodiscard]] std::string latest_attempts(const ToolArguments& arguments) const;
  [[nodiscard]] std::string champions() const;
  ToolResult replayed(const ToolArguments& arguments);

  const Project& project_;
  std::string client_;
  std::unique_ptr<EpisodeHost> host_;
  std::optional<CallId> episode_;  // while it is open
};

}  // namespace hone::cli
