#include "pool/ssh/command.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "support/text.h"

namespace hone::ssh {
namespace {

// The host's login shell reads the command. Outside quotes, a backslash means the same to sh, csh and fish.
std::string login_shell_word(std::string_view word) {
  std::string text = "'";
  for (const char c : word) text += c == '\'' || c == '\\' || c == '!' ? fmt::format("'\\{}'", c) : std::string(1, c);
  return text + "'";
}

std::string program_word(const std::string& program) {
  if (program.empty()) return "hone";
  return program.starts_with("~/") ? "~/" + login_shell_word(program.substr(2)) : login_shell_word(program);
}

// No option takes back a SendEnv of the user's configuration, so ssh is asked which it has.
std::vector<std::string> sent_patterns(std::vector<std::string> command) {
  constexpr std::string_view kKey = "sendenv ";
  command.insert(command.begin() + 1, "-G");
  const Finished finished = run_program(command);
  if (finished.status != 0) return {"*"};
  std::vector<std::string> patterns;
  for (const std::string& line : split_lines(finished.output)) {
    if (line.starts_with(kKey)) patterns.push_back(line.substr(kKey.size()));
  }
  return patterns;
}

}  // namespace

// The first value that ssh gets for an option wins, so these override the user's configuration.
std::vector<std::string> agent_command(const SshHost& host, Seconds silence, Sharing sharing) {
  std::vector<std::string> command{"ssh"};
  for (const char* option :
       {"BatchMode=yes", "ConnectTimeout=20", "LogLevel=ERROR", "RequestTTY=no", "RemoteCommand=none",
        "ClearAllForwardings=yes", "ForwardAgent=no", "ForwardX11=no", "Tunnel=no",
        // hone kills its ssh, which must not take the user's other sessions with it.
        "ControlMaster=no"}) {
    command.insert(command.end(), {"-o", option});
  }
  // This ends an ssh whose connection has stalled, if hone has been killed and cannot.
  command.insert(command.end(), {"-o", fmt::format("ServerAliveInterval={:.0f}", std::ceil(silence.count())), "-o",
                                 "ServerAliveCountMax=3"});
  if (sharing == Sharing::refused) command.insert(command.end(), {"-o", "ControlPath=none"});
  if (!host.port.empty()) command.insert(command.end(), {"-p", host.port});
  if (!host.user.empty()) command.insert(command.end(), {"-l", host.user});
  command.insert(command.end(), {"--", host.host, "exec " + program_word(host.program) + " internal relay"});
  return command;
}

Environment environment_for(const std::vector<std::string>& command) {
  static const std::set<std::string> kNeeded{"PATH", "HOME", "SSH_AUTH_SOCK", "KRB5CCNAME"};
  const std::vector<std::string> patterns = sent_patterns(command);
  Environment environment = whole_environment();
  std::erase_if(environment, [&](const auto& variable) {
    return !kNeeded.contains(variable.first) && std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), variable.first.c_str(), 0) == 0;
    });
  });
  // BatchMode does not reach the ssh of a ProxyJump, which would wait for a password.
  environment["SSH_ASKPASS"] = "false";
  environment["SSH_ASKPASS_REQUIRE"] = "force";
  return environment;
}

std::string login_words(const SshHost& host) {
  return (host.port.empty() ? "" : "-p " + host.port + " ") + host.destination();
}

}  // namespace hone::ssh
