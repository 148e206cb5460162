// The twin of hone/profiler.cuh. The emulator has no clock worth reading, so it counts loads, stores and branches. In a
// profile, g++ calls one of these hooks for each of them.
#pragma once

#define HONE_COST_HOOK(name, ...)                                                                               \
  extern "C" HONE_EXPORTED                                                                                      \
      __attribute__((no_sanitize("kernel-address"), no_sanitize_coverage, noinline, visibility("hidden"))) void \
      name(__VA_ARGS__) {                                                                                       \
    hone_runtime.count(__builtin_return_address(0));                                                            \
  }
#define HONE_ACCESS_HOOKS(size, ...)                       \
  HONE_COST_HOOK(__asan_load##size##_noabort, __VA_ARGS__) \
  HONE_COST_HOOK(__asan_store##size##_noabort, __VA_ARGS__)
HONE_COST_HOOK(__sanitizer_cov_trace_pc)
HONE_ACCESS_HOOKS(1, void*)
HONE_ACCESS_HOOKS(2, void*)
HONE_ACCESS_HOOKS(4, void*)
HONE_ACCESS_HOOKS(8, void*)
HONE_ACCESS_HOOKS(16, void*)
HONE_ACCESS_HOOKS(N, void*, long)
#undef HONE_ACCESS_HOOKS
#undef HONE_COST_HOOK

// Inlined code remembers who called it, so the cost of a twin can go to the kernel's own line. The twins of the
// tensor cores have two attributes that would keep them from being inlined.
#define no_sanitize(...)
#define optimize(...)
#undef __global__
#define __global__ __attribute__((flatten))

namespace hone::detail {

struct PhaseClock {
  PhaseClock() { hone_runtime.enter_phase(0); }
};

constexpr void enter_phase(unsigned phase) {
  if (!__builtin_is_constant_evaluated()) hone_runtime.enter_phase(phase);
}

}  // namespace hone::detail
