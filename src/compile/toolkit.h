#pragma once

#include <string>
#include <vector>

#include "support/files.h"
#include "support/library.h"

namespace hone {

// $CUDA_HOME, the folder that hone was built against, or /usr/local/cuda: the first that has NVRTC's headers.
const fs::path& cuda_root();

std::vector<fs::path> cuda_include_folders();
std::vector<fs::path> cuda_library_folders();

// Loads a library such as "cublas", in the major version that hone was built for.
SharedLibrary load_cuda_library(const std::string& name);

struct NvrtcVersion {
  int major = 0, minor = 0;
};

NvrtcVersion nvrtc_version();

// The host compiler, which builds candidates for the emulator, and its AddressSanitizer runtime.
struct HostCompiler {
  fs::path program;
  fs::path sanitizer;
  std::string version;
};

const HostCompiler& host_compiler();

}  // namespace hone
