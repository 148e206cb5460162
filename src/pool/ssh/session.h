#pragma once

#include "pool/relay/link.h"
#include "pool/ssh/command.h"

namespace hone::ssh {

// A connection that reached its host or a shared connection, and then heard nothing.
class NoAnswer : public ConnectionLost {
 public:
  using ConnectionLost::ConnectionLost;
};

// One ssh process, and the agent that it has started on a host. Both end with this object, and with hone.
class Session {
 public:
  // Throws ConnectionLost if ssh does not get in, and Error if the host lacks this hone. Both say what to do.
  Session(const SshHost& host, Seconds silence, Sharing sharing = Sharing::allowed);

  Link& link() { return link_; }

 private:
  Child process_;
  Link link_;
};

}  // namespace hone::ssh
