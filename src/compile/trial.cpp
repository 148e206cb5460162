#include "compile/trial.h"

#include "compile/host_compiler.h"
#include "core/includes.h"
#include "core/outcome.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kTrial = R"(#include <cuda_fp16.h>
#include <hone/types.cuh>
__global__ void twice(__half* x) { x[threadIdx.x] = 2 * float(x[threadIdx.x]); }
)";

Headers read_interface() {
  const fs::path root = data_root() / "kernels/include";
  Headers headers;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    const std::string name = entry.path().lexically_relative(root);
    if (entry.is_regular_file() && is_interface_header(name)) headers[name] = read_text(entry.path());
  }
  return headers;
}

}  // namespace

void try_compiling(const Target& target, const Limits& limits) {
  const TempDir empty_cache;
  Build build{{kTrial}};
  try {
    Compiler(read_interface(), target, empty_cache.path(), limits).compile_kernels(build, {"twice"});
  } catch (const Fault& fault) {
    const bool of_host = target.emulated && fault.outcome == Outcome::inconclusive;
    throw Error("{} cannot compile a small kernel in the sandbox; run scripts/install, or {}:\n{}",
                of_host ? host_compiler().program.string() : "NVRTC",
                of_host ? "put the system's g++ first on PATH" : "set CUDA_HOME to a whole CUDA Toolkit",
                clip(fault.log.empty() ? fault.what() : fault.log, 600));
  }
}

}  // namespace hone
