#pragma once

#include <string>

namespace hone::slurm {

// All that a job knows of its orchestrator. It travels in the job's script, never on a command line.
//
// A job opens one connection for each card. It sends {job_secret, its build_id(), its name, its job's number, the
// card's index}, and gets {orchestrator_secret, the silence in seconds}. From then on the relay has the connection.
struct Invitation {
  std::string address;
  std::string port;
  std::string job_secret;           // so that no stranger can report times
  std::string orchestrator_secret;  // so that no stranger who takes over the port can send code
  int gpus = 0;

  // The shell script of a job that runs `program`.
  [[nodiscard]] std::string script(const std::string& program) const;
};

// How a job's agent exits, which Slurm reports back.
enum ExitStatus { kDone = 0, kCannotWork = 1, kCannotConnect = 3, kCannotRun = 126, kNoProgram = 127 };

// The process that a job runs. It ends with its workers when its connections close or fall silent.
int serve_agent();

}  // namespace hone::slurm
