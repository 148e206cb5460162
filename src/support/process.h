#pragma once

#include <sys/types.h>

#include <array>
#include <map>
#include <string>
#include <vector>

#include "support/channel.h"

namespace hone {

using Environment = std::map<std::string, std::string>;

// The few variables that compilers and the driver need. Keys and everything else stay behind.
Environment scrubbed_environment();
Environment whole_environment();

// The command line that runs this executable in one of its internal roles.
std::vector<std::string> internal_command(const std::string& role);

struct ChildExit {
  std::string description;  // such as "exit status 1"
  // Points to an outside hand, such as an operator, Slurm or the kernel's lack of memory. Only meaningful if the child
  // had closed its channel before it was ended.
  bool was_killed = false;
};

// A process in a group of its own, which dies with this object. It has a channel on descriptor 3, and what it prints
// goes to a separate log, so nothing that it prints can be taken for a message.
class Child {
 public:
  explicit Child(const std::vector<std::string>& command, const Environment& environment = scrubbed_environment());
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  Channel& channel() { return channel_; }

  // What the child has printed and nobody has taken, up to 64 KiB.
  [[nodiscard]] std::string output() const;

  // Returns what the child has printed since the last call, up to 64 KiB.
  std::string take_output();

  // Kills the group and says how the child ended.
  ChildExit end();

  [[nodiscard]] Seconds cpu_time() const;
  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  Descriptor output_;
  Channel channel_{Descriptor()};
  pid_t pid_ = 0;
};

// In a Child: the channel to the parent.
Channel parent_channel();

// In a Child: kills its whole group as soon as the parent has gone, even while the main thread hangs.
void die_with_parent();

// Starts a program in the caller's process group and environment, with these as its standard input, output and error.
pid_t start_program(const std::vector<std::string>& command, const std::array<int, 3>& descriptors);
int wait_for_program(pid_t pid);  // its exit status, or 128 plus the signal

struct Finished {
  int status = 0;  // the exit status, or 128 plus the signal
  std::string output;
};

// Runs a program in the caller's process group and environment, and collects both of its outputs.
Finished run_program(const std::vector<std::string>& command);

}  // namespace hone
