#pragma once

#include <vector>

#include "support/files.h"

namespace hone {

// Whether this kernel has Landlock and seccomp. Neither needs privileges, so both work in rented containers.
bool sandbox_available();

struct Sandbox {
  std::vector<fs::path> readable;  // besides the system's libraries, programs and headers
  std::vector<fs::path> writable;
  bool may_start_programs = false;
};

// Confines the calling thread, and all that it starts, for good: only the listed files, no sockets, and no signals to
// or tracing of other processes. Applies as much of that as the kernel supports.
void enter_sandbox(const Sandbox& sandbox);

// Lets this process grow by at most `bytes`, and bounds what it can write to a file or a log.
void cap_resources(size_t bytes);

}  // namespace hone
