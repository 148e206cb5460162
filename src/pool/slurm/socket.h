#pragma once

#include <optional>
#include <string>

#include "support/channel.h"

namespace hone::slurm {

// TCP between the orchestrator and its jobs. A connection whose peer has vanished closes within about two minutes.
class Listener {
 public:
  // An empty address stands for all of this machine's, and port 0 for any that is free.
  Listener(const std::string& address, int port);

  [[nodiscard]] int port() const;

  // Nothing if no one is calling. It does not wait.
  std::optional<Channel> accept();

 private:
  Descriptor socket_;
};

Channel dial(const std::string& address, const std::string& port);

bool has_input(const Channel& channel);  // or has closed

std::string host_name();

}  // namespace hone::slurm
