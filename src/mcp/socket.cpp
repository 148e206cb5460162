#include "mcp/socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>

#include "support/error.h"

namespace hone::mcp {
namespace {

constexpr int kAcceptMilliseconds = 50;

// `join` is bind or connect. An address has room for 107 bytes, so the folder is named by a descriptor.
Descriptor open_socket(const fs::path& path, int (*join)(int, const sockaddr*, socklen_t)) {
  const Descriptor folder(open(fs::absolute(path).parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  Descriptor opened(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().string())
      .copy(address.sun_path, sizeof address.sun_path - 1);
  if (join(opened.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw Error("cannot use the socket {}: {}", path.string(), std::strerror(errno));
  return opened;
}

// What a peer that has gone does not take is dropped.
void send_all(const Descriptor& peer, std::string_view bytes, const std::stop_token& stop = {}) {
  pollfd watched{.fd = peer.get(), .events = POLLOUT};
  while (!bytes.empty() && !stop.stop_requested()) {
    const ssize_t count = send(peer.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && errno != EAGAIN && errno != EINTR) return;
    if (count < 0) poll(&watched, 1, kAcceptMilliseconds);
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
}

}  // namespace

SocketServer::SocketServer(const fs::path& socket, Service service)
    : service_(std::move(service)), listener_(open_socket(socket, bind)) {
  if (listen(listener_.get(), SOMAXCONN) != 0)
    throw Error("cannot listen on {}: {}", socket.string(), std::strerror(errno));
  acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_all(stop); });
}

void SocketServer::accept_all(const std::stop_token& stop) const {
  std::vector<std::jthread> connections;
  for (pollfd watched{.fd = listener_.get(), .events = POLLIN}; !stop.stop_requested();) {
    if (poll(&watched, 1, kAcceptMilliseconds) <= 0) continue;
    Descriptor client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (client.get() < 0) continue;
    connections.emplace_back([this, stop, client = std::move(client)] {
      const StopScope scope(stop);
      serve(service_, client.get(), [&](const std::string& line) { send_all(client, line, stop); });
    });
  }
}

void relay_to(const fs::path& socket) {
  const Descriptor server = open_socket(socket, connect);
  std::array<pollfd, 2> watched{{{STDIN_FILENO, POLLIN}, {server.get(), POLLIN}}};
  std::string chunk(size_t{1} << 16, '\0');
  const auto take = [&](const pollfd& source) {
    return std::string_view(chunk.data(),
                            static_cast<size_t>(std::max<ssize_t>(read(source.fd, chunk.data(), chunk.size()), 0)));
  };
  while (!stop_requested()) {
    if (poll(watched.data(), watched.size(), kAcceptMilliseconds) <= 0) continue;
    if (watched[1].revents != 0) {
      const std::string_view bytes = take(watched[1]);
      if (bytes.empty()) return;
      std::fwrite(bytes.data(), 1, bytes.size(), stdout);
      std::fflush(stdout);
    } else if (const std::string_view bytes = take(watched[0]); !bytes.empty()) {
      send_all(server, bytes);
    } else {
      shutdown(server.get(), SHUT_WR);
      watched[0].fd = -1;
    }
  }
}

}  // namespace hone::mcp
