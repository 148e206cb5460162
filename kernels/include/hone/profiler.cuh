// What HONE_PHASE becomes while a kernel is profiled. hone includes this itself, numbers the marks from 1, and puts a
// PhaseClock at the start of each kernel. Phase 0 is all that comes before a kernel's first mark.
#pragma once

#ifdef HONE_EMULATOR
#include <hone/emulator/costs.h>
#else

// The cycles that warps have spent in each phase. The host zeroes it before a launch, and then adds up the rows.
extern "C" {
__device__ unsigned long long hone_phase_cycles[32][HONE_MOST_PHASES];
}

namespace hone::detail {

// In global memory, since a mark can reach no register of the last one, and a kernel may need all of shared memory.
struct alignas(16) WarpPhase {
  long long since;  // 0 while no kernel with a PhaseClock runs in this place
  unsigned phase;
};

__device__ WarpPhase warp_phases[256][64];  // by multiprocessor, and by the warp's place there

enum class PhaseEvent { start, mark, end };

// A warp's first lane keeps the time. It reads the clock twice, so that its own work counts for no phase.
__device__ __forceinline__ void note_phase(PhaseEvent event, unsigned next) {
  unsigned lane, warp, multiprocessor;
  long long now;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  if (lane != 0) return;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(now)::"memory");
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(warp));
  asm volatile("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
  WarpPhase& own = warp_phases[multiprocessor % 256][warp % 64];
  if (event != PhaseEvent::start) {
    const WarpPhase last = own;
    if (last.since == 0) return;
    if (now > last.since) {
      atomicAdd(&hone_phase_cycles[multiprocessor % 32][last.phase], static_cast<unsigned long long>(now - last.since));
    }
  }
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(now)::"memory");
  own = {event == PhaseEvent::end ? 0 : now, next};
}

struct PhaseClock {
  __device__ __forceinline__ PhaseClock() { note_phase(PhaseEvent::start, 0); }
  __device__ __forceinline__ ~PhaseClock() { note_phase(PhaseEvent::end, 0); }
};

__device__ __forceinline__ constexpr void enter_phase(unsigned phase) {
  if (!__builtin_is_constant_evaluated()) note_phase(PhaseEvent::mark, phase);
}

}  // namespace hone::detail

#endif
