#include "pool/ssh/session.h"

#include <sys/wait.h>

#include "pool/relay/build_id.h"
#include "pool/ssh/agent.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone::ssh {
namespace {

constexpr Seconds kLoginTime{60};
constexpr Seconds kExitTime{5};  // from the end of ssh's output to its exit
constexpr size_t kLongestLine = 4096;
constexpr int kCannotRun = 126, kNotFound = 127, kSshFailed = 255;

Child start_ssh(const SshHost& host, Seconds silence, Sharing sharing) {
  if (!find_program("ssh")) throw UsageError("ssh is not on PATH; run `sudo apt install openssh-client`");
  std::vector<std::string> command = agent_command(host, silence, sharing);
  const Environment environment = environment_for(command);
  command.insert(command.begin(), {"/bin/sh", "-c", R"(exec "$@" <&3 >&3 3>&-)", "sh"});
  return Child(command, environment);
}

// It leaves the process for its owner to reap. A signal counts as a failure of ssh.
int exit_status(const Child& process) {
  for (const Clock::time_point start = Clock::now(); Clock::now() - start < kExitTime; pause_for(Seconds(0.01))) {
    siginfo_t info{};
    if (waitid(P_PID, static_cast<id_t>(process.pid()), &info, WEXITED | WNOHANG | WNOWAIT) != 0) break;
    if (info.si_pid != 0) return info.si_code == CLD_EXITED ? info.si_status : kSshFailed;
  }
  return kSshFailed;
}

std::string last_line(const std::string& output) {
  const std::vector<std::string> lines = split_lines(trim(output));
  return lines.empty() ? "it printed nothing" : printable(clip(trim(lines.back()), 300));
}

std::string how_to_install() {
  return fmt::format("in a checkout of {} there, run `scripts/build && sudo cmake --install build`", build_id());
}

// ssh has one exit status for all of its own failures, so only its words tell them apart.
[[noreturn]] void explain_ending(const SshHost& host, const Child& process) {
  const int status = exit_status(process);
  const std::string output = process.output();
  const std::string said = last_line(output);
  const std::string login = login_words(host);
  if (status == kSshFailed && contains(output, "Host key verification failed")) {
    throw ConnectionLost("ssh does not know its host key, or the key has changed; run `ssh {}` once, and check it",
                         login);
  }
  if (status == kSshFailed &&
      (contains(output, "Permission denied (") || contains(output, "authentication failures"))) {
    throw ConnectionLost(
        "its login asks for a password or refuses your key ({}); run `ssh-copy-id {}`, and `ssh-add` if the key has a "
        "passphrase",
        said, login);
  }
  if (status == kSshFailed) throw ConnectionLost("ssh cannot connect ({}); check `ssh {} true`", said, login);
  if (status == kNotFound || status == kCannotRun) {
    throw Error("hone is missing or cannot start there ({}); {}, or give its path, as in {}/~/hone/build/hone", said,
                how_to_install(), host.name());
  }
  throw Error("what runs there is another version of hone, or no hone (exit status {}: {}); {}", status, said,
              how_to_install());
}

Channel greet(const SshHost& host, Child& process, Seconds silence) {
  Channel& channel = process.channel();
  std::optional<std::string> line;
  try {
    const Clock::time_point start = Clock::now();
    do {
      throw_if_stopped();
      if (Clock::now() - start > kLoginTime) throw TimedOut();
      line = channel.receive_line(kLoginTime, kLongestLine);
    } while (line && !line->starts_with(kGreeting));
  } catch (const TimedOut&) {
    throw NoAnswer("hone did not start there within {:g} s; check that `ssh {} true` ends without asking anything",
                   kLoginTime.count(), login_words(host));
  }
  if (!line) explain_ending(host, process);
  if (const std::string theirs = line->substr(kGreeting.size()); theirs != build_id()) {
    throw Error("it has another version of hone, {}; {}", printable(clip(theirs, 80)), how_to_install());
  }
  channel.send({fmt::format("{}", silence.count())});
  return std::move(channel);
}

}  // namespace

Session::Session(const SshHost& host, Seconds silence, Sharing sharing)
    : process_(start_ssh(host, silence, sharing)), link_(greet(host, process_, silence), silence) {}

}  // namespace hone::ssh
