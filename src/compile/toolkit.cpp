#include "compile/toolkit.h"

#include <cuda.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>

#include "support/error.h"
#include "support/paths.h"

namespace hone {
namespace {

fs::path find_cuda_root() {
  const fs::path installed = own_executable().parent_path().parent_path() / "share/hone/cuda";
  for (const std::string& root : {environment_variable("CUDA_HOME").value_or(HONE_CUDA_ROOT), installed.string(),
                                  std::string(HONE_CUDA_ROOT), std::string("/usr/local/cuda")}) {
    if (fs::exists(fs::path(root) / "include/nvrtc.h")) return root;
  }
  throw Error("cannot find NVRTC's headers; run scripts/install, or set CUDA_HOME to a CUDA Toolkit");
}

std::vector<fs::path> existing(std::initializer_list<const char*> names) {
  std::vector<fs::path> folders;
  for (const char* name : names) {
    if (fs::is_directory(cuda_root() / name)) folders.push_back(cuda_root() / name);
  }
  return folders;
}

std::vector<int> supported_capabilities() {
  const SharedLibrary nvrtc = load_cuda_library("nvrtc");
  int count = 0;
  nvrtc.symbol<decltype(&nvrtcGetNumSupportedArchs)>("nvrtcGetNumSupportedArchs")(&count);
  std::vector<int> capabilities(static_cast<size_t>(count));
  nvrtc.symbol<decltype(&nvrtcGetSupportedArchs)>("nvrtcGetSupportedArchs")(capabilities.data());
  return capabilities;
}

}  // namespace

const fs::path& cuda_root() {
  static const fs::path root = find_cuda_root();
  return root;
}

std::vector<fs::path> cuda_include_folders() { return existing({"include", "include/cccl"}); }
std::vector<fs::path> cuda_library_folders() { return existing({"lib64", "lib"}); }

SharedLibrary load_cuda_library(const std::string& name) {
  const std::string file = fmt::format("lib{}.so.{}", name, CUDA_VERSION / 1000);
  std::vector<std::string> names;
  for (const fs::path& folder : cuda_library_folders()) names.push_back(folder / file);
  names.push_back(file);
  try {
    return SharedLibrary(names);
  } catch (const Error& error) {
    throw Error("{}; run scripts/install, or set CUDA_HOME to a CUDA {} Toolkit", error.what(), CUDA_VERSION / 1000);
  }
}

NvrtcVersion nvrtc_version() {
  NvrtcVersion version;
  load_cuda_library("nvrtc").symbol<decltype(&nvrtcVersion)>("nvrtcVersion")(&version.major, &version.minor);
  return version;
}

void require_usable(const DeviceInfo& card) {
  if (!card.emulated) require_supported(card, nvrtc_version().major);
  require_architecture(card.architecture());
}

void require_architecture(const std::string& architecture) {
  const std::vector<int> known = supported_capabilities();
  const auto matches = [&](int capability) {
    return DeviceInfo{.capability = capability}.architecture() == architecture;
  };
  if (std::ranges::any_of(known, matches)) return;
  const NvrtcVersion version = nvrtc_version();
  throw Error(
      "NVRTC {}.{} cannot compile for {}, only for sm_{}; set CUDA_HOME to a newer CUDA Toolkit and rebuild hone",
      version.major, version.minor, architecture, fmt::join(known, ", sm_"));
}

}  // namespace hone
