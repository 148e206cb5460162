#pragma once

#include "worker/protocol.h"

namespace hone {

// Whatever answers the worker protocol: a process, a card, a connection to a Slurm job, or a pool of those.
// Both calls throw Error if it cannot work at all.
class Endpoint {
 public:
  virtual ~Endpoint() = default;

  virtual DeviceInfo device() = 0;

  // A failure blames a candidate only if its code was running. Any other is `inconclusive`.
  virtual Reply ask(const Request& request) = 0;
};

// Throws the reply's failure, if it has one, as a Fault.
inline void require_success(const Reply& reply) {
  if (reply.failure)
    throw Fault(reply.failure->outcome, reply.failure->detail, reply.failure->log, reply.failure->cause);
}

// Both return the request's own type of result. A failure is thrown as a Fault.
template <typename Asked>
typename Asked::Result result_of(Reply reply) {
  require_success(reply);
  return std::get<typename Asked::Result>(std::move(reply.result));
}

template <typename Asked>
typename Asked::Result result_of(Endpoint& endpoint, Asked request) {
  return result_of<Asked>(endpoint.ask(std::move(request)));
}

}  // namespace hone
