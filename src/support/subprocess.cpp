#include "support/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

// The supervisor gets {INPUT, COMMAND...}, and sends {kOut, BYTES} and {kErr, BYTES}, and at last {kStatus, NUMBER}.
constexpr const char *kOut = "out", *kErr = "err", *kStatus = "status";
constexpr size_t kKeptBytes = 16 * kMiB;  // of each output
constexpr int kCannotStart = 127;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot create a pipe: {}", std::strerror(errno));
    outlet = Descriptor(ends[0]);
    inlet = Descriptor(ends[1]);
  }
  Descriptor outlet, inlet;
};

// The program's own end counts, and not that of its outputs, which something that it started may hold open.
int supervise(const Message& request, Channel& parent) {
  const Descriptor input(memfd_create("input", MFD_CLOEXEC));
  if (pwrite(input.get(), request[0].data(), request[0].size(), 0) != std::ssize(request[0])) {
    throw Error("cannot pass on the input: {}", std::strerror(errno));
  }
  Pipe out, err, ended;
  const pid_t pid =
      start_program({request.begin() + 1, request.end()}, {input.get(), out.inlet.get(), err.inlet.get()});
  int status = 0;
  std::jthread waiter([&] {
    status = wait_for_program(pid);
    ended.inlet = Descriptor();
  });
  std::array<pollfd, 3> watched{{{out.outlet.get(), POLLIN}, {err.outlet.get(), POLLIN}, {ended.outlet.get(), POLLIN}}};
  std::string chunk(kMiB, '\0');  // more than a pipe holds
  for (bool last = false; !last;) {
    last = watched[2].revents != 0;  // one more look, for what it printed just before its end
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    for (size_t i = 0; i < 2; ++i) {
      const ssize_t count = watched.at(i).revents != 0 ? read(watched.at(i).fd, chunk.data(), chunk.size()) : 0;
      if (count > 0) parent.send({i == 0 ? kOut : kErr, chunk.substr(0, static_cast<size_t>(count))});
    }
  }
  waiter.join();
  return status;
}

}  // namespace

Subprocess::Subprocess(const std::vector<std::string>& command, std::string_view input, const Environment& environment)
    : supervisor_(internal_command("subprocess"), environment) {
  Message request{std::string(input)};
  request.insert(request.end(), command.begin(), command.end());
  try {
    supervisor_.channel().send(request);
  } catch (const Interrupted&) {
    supervisor_.end();  // wait() tells the caller
  }
}

std::optional<int> Subprocess::wait(Seconds patience, const std::function<bool()>& enough) {
  const auto deadline = Clock::now() + patience;
  try {
    for (throw_if_stopped(); Clock::now() < deadline; throw_if_stopped()) {
      const std::optional<Message> message = supervisor_.channel().receive(deadline - Clock::now());
      if (!message) return 128 + SIGKILL;  // its whole group was killed
      const std::string &kind = message->at(0), &content = message->at(1);
      if (kind == kStatus) return std::stoi(content);
      if (kind == kOut) out_size_ += content.size();
      if (std::string& kept = kind == kOut ? out_ : err_; kept.size() < kKeptBytes) kept += content;
      if (enough && enough()) break;
    }
  } catch (const TimedOut&) {
    return std::nullopt;
  }
  return std::nullopt;
}

std::string Subprocess::out(size_t limit) const { return normalize_text(std::string_view(out_).substr(0, limit)); }
std::string Subprocess::err(size_t limit) const { return normalize_text(std::string_view(err_).substr(0, limit)); }

int serve_subprocess() {
  Channel parent = parent_channel();
  const std::optional<Message> request = parent.receive();
  if (!request) return 1;
  die_with_parent();
  int status = kCannotStart;
  try {
    status = supervise(*request, parent);
  } catch (const Error& error) {
    parent.send({kErr, error.what()});
  }
  parent.send({kStatus, std::to_string(status)});
  parent.receive();  // stays, to end whatever the program has left behind
  kill(0, SIGKILL);
  return 0;
}

}  // namespace hone
