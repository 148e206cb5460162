#pragma once

#include <string>
#include <vector>

#include "compile/host_compiler.h"
#include "core/device_info.h"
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

// Throws Error, with what to do, unless this machine's NVRTC compiles for the card, which may be another machine's.
void require_usable(const DeviceInfo& card);

// The same for an architecture, such as "sm_90a".
void require_architecture(const std::string& architecture);

}  // namespace hone
