#include <unistd.h>

#include <cstdio>

#include "cli/command.h"
#include "cli/mcp_tools.h"
#include "mcp/socket.h"

namespace hone::cli {
namespace {

class McpCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Serve hone's tools to a coding agent, over the Model Context Protocol on stdin and stdout",
                   "claude mcp add hone -- hone mcp");
    flags.option("--as", name_, "Who makes the calls, for `hone stats` (default: mcp)");
    flags.option("--connect", socket_, "Pass the calls on to the `hone run --agent` behind this socket");
  }

  int run(Context& context) override {
    if (socket_) {
      mcp::relay_to(*socket_);
      return 0;
    }
    McpTools tools(context, name_.value_or("mcp"));
    mcp::serve({McpTools::offer(), [&](const ToolCall& call) { return tools.call(call); }}, STDIN_FILENO,
               [](const std::string& line) {
                 std::fwrite(line.data(), 1, line.size(), stdout);
                 std::fflush(stdout);
               });
    return 0;
  }

 private:
  std::optional<std::string> name_, socket_;
};

}  // namespace

std::unique_ptr<Command> mcp_command() { return std::make_unique<McpCommand>(); }

}  // namespace hone::cli
