#pragma once

#include <string>

namespace hone::slurm {

// All that a job knows of its orchestrator. It travels in the job's script, never on a command line.
//
// A job opens one connection for each card. It sends {job_secret, its version, its name}, and gets
// {orchestrator_secret}. From then on the connection carries the worker protocol, without announcements.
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
enum ExitStatus { kDone = 0, kCannotWork = 1, kCannotConnect = 3, kNoProgram = 127 };

// The process that a job runs. It supervises the workers of its node as an orchestrator does its own, so a CUDA fault
// costs a worker and not the job. It ends when its connections close.
int serve_agent();

}  // namespace hone::slurm
