#include "llm/coding_agent.h"

#include <fmt/format.h>

#include <mutex>

#include "mcp/socket.h"
#include "support/json_fields.h"
#include "support/paths.h"
#include "support/secrets.h"
#include "support/subprocess.h"
#include "support/text.h"

namespace hone::llm {
namespace {

constexpr Seconds kAgentPoll{0.2};
constexpr Seconds kTimeToLeave{10};  // after its episode has ended

// An agent that is started again has lost its conversation.
std::string brief(const Prompt& prompt) {
  std::string text = prompt.system + "\n" + prompt.user;
  if (prompt.tools.empty()) return text;
  text += "\nUse the tools of the MCP server `hone`. The draft is behind them, and not in this folder.\n";
  if (!prompt.history.empty())
    text += "\n# Your calls so far\n\nYou were interrupted. The draft has these calls' edits.\n";
  for (const Round& round : prompt.history) {
    for (size_t i = 0; i < round.results.size(); ++i) {
      text += fmt::format("\n{} {}\n{}\n", round.calls[i].name, clip(round.calls[i].arguments, 1000),
                          clip(round.results[i].text, 2000));
    }
  }
  return text;
}

// Writes the agent's files, and returns its environment.
Environment prepare(const fs::path& folder, const fs::path& socket, const std::string& prompt) {
  const nlohmann::json arguments{"mcp", "--connect", socket.string()};
  const nlohmann::json server{{"command", own_executable().string()}, {"args", arguments}};
  write_file(folder / ".mcp.json", compact_text(nlohmann::json{{"mcpServers", {{"hone", server}}}}) + "\n");
  write_file(folder / "PROMPT.md", prompt);
  Environment environment = whole_environment();
  environment.erase("OLDPWD");
  environment["PWD"] = folder;
  environment["HONE_MCP_CONFIG"] = folder / ".mcp.json";
  environment["HONE_MCP_COMMAND"] = own_executable();
  environment["HONE_MCP_ARGS"] = compact_text(arguments);
  return environment;
}

// Passes an agent's calls on, one at a time, and knows how long it has been idle.
class AgentCalls {
 public:
  explicit AgentCalls(const CodingAgent::ToolServer& serve) : serve_(serve) {}

  ToolResult answer(const ToolCall& call) {
    const std::lock_guard lock(mutex_);
    if (is_over_) return {ToolResult::Effect::refused, "The episode is over."};
    try {
      const CodingAgent::Served served = serve_(call);
      is_over_ = served.is_last;
      last_ = Clock::now();
      return served.result;
    } catch (const Interrupted&) {
      last_ = Clock::now();
      throw;
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      is_over_ = true;
      return {ToolResult::Effect::refused, "hone has failed, and the episode is over."};
    }
  }

  // Throws what a call has thrown. While one is running, the agent is not idle.
  bool has_idled(Seconds patience) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock && failure_) std::rethrow_exception(failure_);
    return lock && Clock::now() - last_ > (is_over_ ? std::min(patience, kTimeToLeave) : patience);
  }

 private:
  const CodingAgent::ToolServer& serve_;
  std::mutex mutex_;
  Clock::time_point last_ = Clock::now();
  bool is_over_ = false;
  std::exception_ptr failure_;
};

class CommandAgent : public CodingAgent {
 public:
  CommandAgent(ModelSettings settings, std::vector<std::string> secrets)
      : settings_(std::move(settings)), secrets_(std::move(secrets)) {}

  [[nodiscard]] const ModelSettings& settings() const override { return settings_; }

  Completion complete(const Prompt& prompt, int64_t /*max_tokens*/, const Watcher& watcher) override {
    return work(prompt, {}, watcher);
  }

  Completion work(const Prompt& prompt, const ToolServer& serve, const Watcher& watcher) override {
    AgentCalls calls(serve);
    watcher("thinking");
    Completion reply = run(prompt, calls);
    calls.has_idled(kForever);
    reply.answer.usage.unpriced_calls = 1;
    reply.answer.estimated = true;
    return reply;
  }

 private:
  Completion run(const Prompt& prompt, AgentCalls& calls) const {
    using End = Completion::End;
    const TempDir scratch;
    const fs::path folder = scratch.path() / "work", socket = scratch.path() / "socket";
    const auto answer = [&](const ToolCall& call) { return calls.answer({"", call.name, safe(call.arguments)}); };
    const mcp::SocketServer server(socket, {{"", prompt.tools}, answer});
    const std::string input = brief(prompt);
    std::vector<std::string> command{"env", "--chdir", folder};
    command.insert(command.end(), settings_.command.begin(), settings_.command.end());
    Subprocess process(command, input, prepare(folder, socket, input));

    std::optional<int> status;
    try {
      while (!status && !calls.has_idled(settings_.patience)) status = process.wait(kAgentPoll);
    } catch (const Interrupted&) {
      return {End::interrupted, "the run ended while the agent was working"};
    }
    const Answer printed{safe(process.out(kReplyLimit))};
    if (status == 0) return {.answer = printed};
    if (!status)
      return {End::failed, fmt::format("no call and no end in {:g} s (patience_seconds)", settings_.patience.count()),
              printed};
    const std::string complaint = safe(trim(process.err()).empty() ? process.out() : process.err());
    return {status == 126 || status == 127 ? End::rejected : End::failed,
            fmt::format("exit status {}: {}", *status, clip(trim(complaint), 2000)), printed};
  }

  [[nodiscard]] std::string safe(const std::string& text) const { return without_secrets(text, secrets_); }

  ModelSettings settings_;
  std::vector<std::string> secrets_;
};

}  // namespace

std::unique_ptr<LanguageModel> coding_agent(ModelSettings settings, std::vector<std::string> secrets) {
  return std::make_unique<CommandAgent>(std::move(settings), std::move(secrets));
}

}  // namespace hone::llm
