#include "pool/slurm/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <memory>

#include "support/error.h"

namespace hone::slurm {
namespace {

void set_option(const Descriptor& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

Channel make_channel(Descriptor socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 120'000);
  return Channel(std::move(socket));
}

// A socket for the first of the host's addresses with which `use` succeeds.
template <typename Use>
Descriptor open_socket(const std::string& host, const std::string& port, const Use& use) {
  const addrinfo wanted{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.empty() ? nullptr : host.c_str(), port.c_str(), &wanted, &first)) {
    throw Error("{}", gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  int error = 0;
  for (const addrinfo* address = first; address != nullptr; address = address->ai_next) {
    Descriptor candidate(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (candidate.get() >= 0 && use(candidate, *address)) return candidate;
    error = errno;
  }
  throw Error("{}", std::strerror(error));
}

bool is_readable(int fd) {
  pollfd request{.fd = fd, .events = POLLIN};
  return poll(&request, 1, 0) > 0;
}

}  // namespace

Listener::Listener(const std::string& address, int port) {
  try {
    socket_ = open_socket(address, std::to_string(port), [](const Descriptor& socket, const addrinfo& local) {
      set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
      return bind(socket.get(), local.ai_addr, local.ai_addrlen) == 0 && listen(socket.get(), SOMAXCONN) == 0;
    });
  } catch (const Error& error) {
    throw UsageError("cannot listen for Slurm jobs on {}:{}: {}; check slurm.address and slurm.port", address, port,
                     error.what());
  }
}

int Listener::port() const {
  sockaddr_in6 local{};  // IPv4 has its port in the same place
  socklen_t size = sizeof local;
  getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&local), &size);
  return ntohs(local.sin6_port);
}

std::optional<Channel> Listener::accept() {
  if (!is_readable(socket_.get())) return std::nullopt;
  Descriptor peer(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (peer.get() < 0) return std::nullopt;
  return make_channel(std::move(peer));
}

Channel dial(const std::string& address, const std::string& port) {
  return make_channel(open_socket(address, port, [](const Descriptor& socket, const addrinfo& remote) {
    return connect(socket.get(), remote.ai_addr, remote.ai_addrlen) == 0;
  }));
}

bool has_input(const Channel& channel) { return is_readable(channel.fd()); }

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace hone::slurm
