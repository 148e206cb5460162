#pragma once

#include <string>
#include <vector>

#include "core/units.h"

namespace hone {

struct Limits {
  Seconds compile{120};  // one compiler pass
  Seconds run{10};       // one call of a plan
  size_t memory_bytes = size_t{8} << 30;
  Seconds silence{60};  // of a connection to another machine, before it counts as lost
};

// One entry of `workers`: a machine that the user's ssh reaches. Empty parts are left to ssh's configuration.
struct SshHost {
  std::string user;
  std::string host;
  std::string port;
  std::string program;  // hone's path there, which may start with "~/". Empty: the hone on its PATH

  [[nodiscard]] std::string destination() const { return user.empty() ? host : user + "@" + host; }
  [[nodiscard]] std::string name() const;  // for messages: the address without the path
};

// Reads ssh://[USER@]HOST[:PORT][/PATH/TO/hone], and throws UsageError at anything else.
SshHost parse_ssh_host(const std::string& address);

// The jobs of `evaluator: slurm`. docs/cluster.md describes each setting.
struct SlurmSettings {
  std::string partition;
  int jobs = 1;
  int gpus = 1;  // of each job, with a worker for each. With none, a job has one worker on the emulator
  std::string gpu_type;
  Seconds time_limit{4 * 3600};
  Seconds patience{4 * 3600};        // how long to wait while no job is running
  std::vector<std::string> options;  // for sbatch
  std::string address;               // of this machine, as the nodes reach it
  int port = 0;
  std::string program;  // hone's path on the nodes
};

}  // namespace hone
