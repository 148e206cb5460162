// Lets the host compiler build device code: CUDA's keywords and built-in variables, on top of runtime.h.
#pragma once

// The C++ library takes the compiler longer than most kernels do, so only a file that names `std` gets it.
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#include <assert.h>
#include <fenv.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vector_functions.h>
#undef _GLIBCXX_INCLUDE_NEXT_C_HEADERS

// Under NVRTC these are `long long`, and overloads and templates must choose alike.
using hone_int64_t = long long;
using hone_uint64_t = unsigned long long;
#define int64_t hone_int64_t
#define uint64_t hone_uint64_t

#ifdef HONE_NAMES_STD
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
namespace std {  // libstdc++ lacks these before its release 14
using ::acosf, ::asinf, ::atan2f, ::atanf, ::ceilf, ::cosf, ::coshf, ::expf, ::fabsf, ::floorf, ::fmodf;
using ::log10f, ::logf, ::powf, ::sinf, ::sinhf, ::sqrtf, ::tanf, ::tanhf;
}  // namespace std
#endif

#include "runtime.h"

// The compiler drops whatever these do not reach.
#define HONE_EXPORTED __attribute__((externally_visible))

extern "C" {
HONE_EXPORTED hone::emulator::Runtime hone_runtime;
}

namespace hone::emulator {

static Runtime& runtime = hone_runtime;

template <size_t...>
struct Indices {};

template <typename... Parameters, size_t... kIndices>
void invoke(void (*kernel)(Parameters...), void** arguments, Indices<kIndices...>) {
  kernel(*static_cast<Parameters*>(arguments[kIndices])...);
}

template <typename... Parameters>
void invoke(void (*kernel)(Parameters...), void** arguments) {
  invoke(kernel, arguments, Indices<__integer_pack(sizeof...(Parameters))...>());
}

// `text` is all that stands in an asm statement.
inline void run_ptx(const char* text) {
  const auto is = [&](const char* start) { return strncmp(text, start, strlen(start)) == 0; };
  if (is("\"griddepcontrol.wait;\"")) return runtime.wait_for_previous_step();
  if (is("\"griddepcontrol.launch_dependents;\"") || is("\"\" :") || is("\"\":")) return;
  char what[80];
  snprintf(what, sizeof what, "inline PTX: %s", text);
  runtime.unsupported(what);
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
#undef __cluster_dims__
#undef __managed__
#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __cluster_dims__(...) _Pragma("GCC error \"__cluster_dims__ has no twin; give the launch a .cluster\"")
#define __noinline__
#define __forceinline__ inline
#define __builtin_assume(condition) ((void)0)

// AddressSanitizer watches the bounds of statics. The scheduler finds these by the tag in their symbols, to poison them
// for each block and to keep a copy for each of the blocks that run together.
#define __shared__ static __attribute__((abi_tag("hone_shared")))

#define threadIdx (hone_runtime.thread)
#define blockIdx (hone_runtime.block)
#define blockDim (hone_runtime.block_size)
#define gridDim (hone_runtime.grid_size)
constexpr int warpSize = 32;

// Both asm(...) and asm volatile(...) become a call, so that PTX matters only if it is reached.
inline void hone_ptx(const char* text) { hone::emulator::run_ptx(text); }
#define asm hone_ptx
#define hone_ptx(...) hone_ptx(#__VA_ARGS__)
#define volatile(...) (#__VA_ARGS__)

// Each uses only those before it.
// clang-format off
#include "arithmetic.h"
#include "rounding.h"
#include "bits.h"
#include "halves.h"
#include "collectives.h"
#include "accesses.h"
// clang-format on
