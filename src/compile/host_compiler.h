#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace hone {

// The g++ that builds candidates for the emulator.
struct HostCompiler {
  fs::path program;
  std::vector<std::string> sanitizers;  // the libraries that its code needs, in the order in which they must be loaded
  std::string version;
};

// The first on PATH. Throws Error if there is none, or it lacks a sanitizer.
const HostCompiler& host_compiler();

// The programs, libraries and headers that a compiler reads, wherever it is installed. A sandbox has to allow them.
// Never a folder that holds the user's home.
const std::vector<fs::path>& host_compiler_paths();

}  // namespace hone
