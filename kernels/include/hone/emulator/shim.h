// Lets the host compiler build device code: CUDA's keywords and built-in variables, on top of runtime.h.
#pragma once

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <vector_functions.h>

#include <utility>

#include "runtime.h"

extern "C" {
__attribute__((visibility("default"))) hone::emulator::Runtime hone_runtime;
}

namespace hone::emulator {

static Runtime& runtime = hone_runtime;

template <typename... Parameters, size_t... kIndices>
void invoke(void (*kernel)(Parameters...), void** arguments, std::index_sequence<kIndices...>) {
  kernel(*static_cast<Parameters*>(arguments[kIndices])...);
}

template <typename... Parameters>
void invoke(void (*kernel)(Parameters...), void** arguments) {
  invoke(kernel, arguments, std::index_sequence_for<Parameters...>());
}

}  // namespace hone::emulator

#undef __global__
#undef __device__
#undef __host__
#undef __shared__
#undef __constant__
#undef __forceinline__
#undef __noinline__
#undef __launch_bounds__
#undef __grid_constant__
#undef __maxnreg__
#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __noinline__
#define __forceinline__ inline
#define __builtin_assume(condition) ((void)0)

// Blocks run one after another, and AddressSanitizer watches the bounds of statics.
#define __shared__ static

#define threadIdx (hone_runtime.thread)
#define blockIdx (hone_runtime.block)
#define blockDim (hone_runtime.block_size)
#define gridDim (hone_runtime.grid_size)
constexpr int warpSize = 32;

// Both asm(...) and asm volatile(...) become a call, so that PTX matters only if it is reached.
inline void hone_ptx() { hone_runtime.unsupported("inline PTX"); }
#define asm hone_ptx
#define hone_ptx(...) hone_ptx()
#define volatile(...) ()

#include "arithmetic.h"
#include "collectives.h"
