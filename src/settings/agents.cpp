#include "settings/agents.h"

#include <filesystem>
#include <map>

#include "settings/providers.h"
#include "support/text.h"

namespace hone {
namespace {

// Each gets hone's tools, and as few of its own as its flags allow.
const std::map<std::string, std::string> kKnownAgents{
    {"claude", R"(claude -p --mcp-config "$HONE_MCP_CONFIG" --strict-mcp-config --tools "" --allowedTools mcp__hone)"},
    {"codex",
     R"(codex exec --skip-git-repo-check --sandbox read-only -c "mcp_servers.hone.command=$HONE_MCP_COMMAND" )"
     R"(-c "mcp_servers.hone.args=$HONE_MCP_ARGS" -c mcp_servers.hone.required=true )"
     R"(-c mcp_servers.hone.tool_timeout_sec=3600 -c 'mcp_servers.hone.default_tools_approval_mode="approve"' -)"},
};

// An agent starts in a folder of its own, where ./agent.sh would not be found.
std::string with_absolute_program(const std::string& line) {
  const std::filesystem::path program = line.substr(0, line.find(' '));
  std::error_code unreadable;
  const bool is_here = program.is_relative() && program.has_parent_path() && exists(program, unreadable);
  return is_here ? shell_word(std::filesystem::current_path().string() + "/") + line : line;
}

}  // namespace

ModelSettings agent_settings(const std::string& command) {
  const std::string line(trim(command));
  return {.api = "agent",
          .model = program_name(line),
          .command = shell_line(kKnownAgents.contains(line) ? kKnownAgents.at(line) : with_absolute_program(line)),
          .patience = kServerPatience};
}

}  // namespace hone
