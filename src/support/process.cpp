#include "support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr int kChannelDescriptor = 3;
constexpr size_t kOutputLimit = 64 << 10;

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Descriptor make_log() {
  Descriptor log(memfd_create("output", MFD_CLOEXEC));
  if (log.get() < 0) throw Error("cannot create a log for a child process: {}", std::strerror(errno));
  fcntl(log.get(), F_SETFL, O_APPEND);
  return log;
}

Descriptor no_input() { return Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)); }

std::string read_log(const Descriptor& log) {
  std::string text(kOutputLimit, '\0');
  text.resize(static_cast<size_t>(std::max<ssize_t>(0, pread(log.get(), text.data(), text.size(), 0))));
  return normalize_text(text);
}

// A child with a channel also gets a process group of its own.
pid_t spawn(const std::vector<std::string>& command, char** environment, const std::array<int, 3>& standard,
            std::optional<int> channel) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  for (int fd = 0; fd < 3; ++fd) posix_spawn_file_actions_adddup2(&actions, standard.at(fd), fd);
  if (channel) {
    posix_spawn_file_actions_adddup2(&actions, *channel, kChannelDescriptor);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, kChannelDescriptor + (channel ? 1 : 0));

  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, command[0].c_str(), &actions, &attributes, c_strings(command).data(), environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error("cannot start {}: {}", command[0], std::strerror(error));
  return pid;
}

int reap(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

Environment whole_environment() {
  Environment all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string line = *entry;
    if (const size_t equals = line.find('='); equals != std::string::npos)
      all[line.substr(0, equals)] = line.substr(equals + 1);
  }
  return all;
}

Environment scrubbed_environment() {
  Environment environment{{"LC_ALL", "C"}};
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}) {
    if (const char* value = std::getenv(name)) environment[name] = value;
  }
  return environment;
}

// Through /proc, so that a rebuild during a run does not change the program that its children run.
std::vector<std::string> internal_command(const std::string& role) {
  return {fmt::format("/proc/{}/exe", getpid()), "internal", role};
}

Child::Child(const std::vector<std::string>& command, const Environment& environment) : output_(make_log()) {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    throw Error("cannot create a socket for a child process: {}", std::strerror(errno));
  }
  channel_ = Channel(Descriptor(sockets[0]));
  const Descriptor far_end(sockets[1]);
  std::vector<std::string> assignments;
  for (const auto& [name, value] : environment) assignments.push_back(fmt::format("{}={}", name, value));
  pid_ = spawn(command, c_strings(assignments).data(), {no_input().get(), output_.get(), output_.get()}, far_end.get());
}

Child::~Child() { end(); }

std::string Child::output() const { return read_log(output_); }

std::string Child::take_output() {
  std::string text = read_log(output_);
  if (ftruncate(output_.get(), 0) != 0) throw Error("cannot empty a child's log: {}", std::strerror(errno));
  return text;
}

ChildExit Child::end() {
  if (pid_ == 0) return {"already ended"};
  kill(-pid_, SIGKILL);
  const int status = reap(std::exchange(pid_, 0));
  if (!WIFSIGNALED(status)) return {fmt::format("exit status {}", WEXITSTATUS(status))};
  return {lowercase(strsignal(WTERMSIG(status))), WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM};
}

Seconds Child::cpu_time() const {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    return Clock::now().time_since_epoch();  // some sandboxes hide other processes' clocks
  }
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Channel parent_channel() { return Channel(Descriptor(kChannelDescriptor)); }

void die_with_parent() {
  std::thread([] {
    pollfd request{.fd = kChannelDescriptor, .events = POLLRDHUP};
    while (poll(&request, 1, -1) < 0) {
    }
    // An internal role that was started by hand has no channel, and its group is not ours to kill.
    if ((request.revents & POLLNVAL) == 0) kill(0, SIGKILL);
  }).detach();
}

pid_t start_program(const std::vector<std::string>& command, const std::array<int, 3>& descriptors) {
  return spawn(command, environ, descriptors, std::nullopt);
}

int wait_for_program(pid_t pid) {
  const int status = reap(pid);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Finished run_program(const std::vector<std::string>& command) {
  const Descriptor log = make_log();
  const int status = wait_for_program(start_program(command, {no_input().get(), log.get(), log.get()}));
  return {status, read_log(log)};
}

}  // namespace hone
