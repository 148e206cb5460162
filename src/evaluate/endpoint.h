#pragma once

#include "evaluate/protocol.h"

namespace hone {

// Whatever answers the worker protocol: a process, a card, a connection to a Slurm job, or a pool of those.
// Both calls throw Error if it cannot work at all.
class Endpoint {
 public:
  virtual ~Endpoint() = default;

  virtual DeviceInfo device() = 0;

  // A failure blames the challenger only if its code was running. Any other is `inconclusive`.
  virtual Reply ask(const Request& request) = 0;
};

}  // namespace hone
