#include "compile/toolkit.h"

#include <cuda.h>
#include <nvrtc.h>

#include "support/error.h"
#include "support/paths.h"
#include "support/process.h"
#include "support/text.h"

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

HostCompiler find_host_compiler() {
  const std::optional<fs::path> program = find_program("g++");
  if (!program) throw Error("the emulator needs g++, which is not on PATH; run scripts/install");
  const auto ask = [&](const char* flag) { return std::string(trim(run_program({program->string(), flag}).output)); };
  HostCompiler compiler{*program, ask("-print-file-name=libasan.so"), ask("-dumpfullversion")};
  if (!compiler.sanitizer.is_absolute()) {
    throw Error("the emulator needs libasan, which {} lacks; run scripts/install", program->string());
  }
  return compiler;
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

const HostCompiler& host_compiler() {
  static const HostCompiler compiler = find_host_compiler();
  return compiler;
}

}  // namespace hone
