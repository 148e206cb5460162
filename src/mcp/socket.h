#pragma once

// A server that is inside a running hone. A client starts `hone mcp --connect SOCKET`, which passes its lines on.

#include <thread>

#include "mcp/server.h"
#include "support/files.h"

namespace hone::mcp {

// Serves each connection to a Unix socket, until it is destroyed. Calls on different connections may overlap.
class SocketServer {
 public:
  SocketServer(const fs::path& socket, Service service);

 private:
  void accept_all(const std::stop_token& stop) const;

  Service service_;
  Descriptor listener_;
  std::jthread acceptor_;
};

// Joins this process's standard input and output to that socket, until the server closes it.
void relay_to(const fs::path& socket);

}  // namespace hone::mcp
