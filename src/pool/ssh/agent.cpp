#include "pool/ssh/agent.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>

#include "pool/relay/build_id.h"
#include "pool/relay/relay.h"
#include "support/text.h"

namespace hone::ssh {
namespace {

constexpr Seconds kAnswerTime{60};

void copy_stream(int from, int to, int socket) {
  std::vector<char> buffer(size_t{64} << 10);
  ssize_t count = 0;
  while ((count = read(from, buffer.data(), buffer.size())) > 0 &&
         write(to, buffer.data(), static_cast<size_t>(count)) == count) {
  }
  shutdown(socket, SHUT_RDWR);
}

// A channel needs one socket, and sshd gives two pipes. The copying threads may be blocked when the process ends.
Channel standard_streams() {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    throw Error("cannot create a socket: {}", std::strerror(errno));
  }
  std::thread(copy_stream, STDIN_FILENO, sockets[1], sockets[1]).detach();
  std::thread(copy_stream, sockets[1], STDOUT_FILENO, sockets[1]).detach();
  return Channel(Descriptor(sockets[0]));
}

}  // namespace

int serve_agent() {
  try {
    fmt::print("\n{}{}\n", kGreeting, build_id());
    if (std::fflush(stdout) != 0) return 1;
    Channel channel = standard_streams();
    const std::optional<Message> terms = channel.receive(kAnswerTime, 1024);
    const std::optional<double> silence = terms ? parse_number(terms->at(0)) : std::nullopt;
    if (!silence) return 1;
    Link link(std::move(channel), Seconds(*silence), request_stop);
    return serve_relay(link) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "hone: {}\n", error.what());
    return 1;
  }
}

}  // namespace hone::ssh
