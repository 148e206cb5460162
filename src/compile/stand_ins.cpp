#include "compile/stand_ins.h"

#include <fmt/core.h>

#include "support/text.h"

namespace hone {
namespace {

// In `text`, {0} stands for a name.
void add(Headers& headers, std::string_view names, std::string_view text) {
  for (const std::string& name : split(names, ' ')) headers.emplace(name, fmt::format(fmt::runtime(text), name));
}

void add_runtime_names(Headers& headers) {
  add(headers, "cuda_runtime.h device_functions.h device_launch_parameters.h", "\n");
  add(headers, "cuda.h", "#include <hone/std/driver.h>\n");
}

}  // namespace

Headers with_standard_names(Headers headers) {
  add_runtime_names(headers);
  // The prelude has what a kernel can use of these.
  add(headers,
      "algorithm assert.h cassert cfloat cinttypes climits cmath cstddef cstdint cstdio cstdlib cstring "
      "cuda_runtime_api.h float.h initializer_list inttypes.h limits.h math.h new stdbool.h stddef.h stdint.h stdio.h "
      "stdlib.h string.h",
      "\n");
  add(headers, "array bit complex concepts functional limits numbers numeric optional span tuple type_traits utility",
      "#include <cuda/std/{0}>\nnamespace std {{ using namespace ::cuda::std; }}\n");
  return headers;
}

Headers with_emulated_names(Headers headers) {
  add_runtime_names(headers);
  add(headers, "cooperative_groups.h", "#include <hone/emulator/groups.h>\n");
  add(headers, "cooperative_groups/memcpy_async.h cooperative_groups/reduce.h cooperative_groups/scan.h",
      "#include <hone/emulator/group_algorithms.h>\n");
  add(headers, "cuda_pipeline.h cuda_pipeline_primitives.h", "#include <hone/emulator/pipeline.h>\n");
  add(headers, "mma.h", "#include <hone/emulator/wmma.h>\n");
  // These may compile for the host, but would wait there for threads that never get a turn.
  add(headers,
      "cuda/barrier cuda/latch cuda/pipeline cuda/semaphore cuda/std/barrier cuda/std/latch cuda/std/semaphore "
      "cuda_awbarrier.h cuda_awbarrier_primitives.h",
      "#error the emulator has no twin of <{0}>\n");
  return headers;
}

}  // namespace hone
