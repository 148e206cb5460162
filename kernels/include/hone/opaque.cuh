// Values that the compiler cannot see through. Short of registers, it hoists addresses out of loops and spills them, or
// works them out again at each use.
#pragma once

#include <hone/memory.cuh>

namespace hone {

// threadIdx.x, with which nothing is computed ahead of this point.
__forceinline__ unsigned thread_from_here() {
#ifdef HONE_EMULATOR
  return threadIdx.x;
#else
  unsigned index;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  return index;
#endif
}

// An address that stays in a register, so that constants are added to it at no cost.
template <typename T>
__forceinline__ T* held_shared(T* pointer) {
#ifdef HONE_EMULATOR
  return pointer;
#else
  unsigned address = shared_address(pointer);
  asm volatile("" : "+r"(address));
  return static_cast<T*>(__cvta_shared_to_generic(address));
#endif
}

// The same for a whole warp, by way of a shuffle. From lane 0, it also shows that all lanes agree.
template <typename T>
__forceinline__ T* shuffled_shared(T* pointer, int lane = 0) {
#ifdef HONE_EMULATOR
  return pointer;
#else
  return static_cast<T*>(__cvta_shared_to_generic(__shfl_sync(kFullWarp, shared_address(pointer), lane)));
#endif
}

template <typename T>
__forceinline__ T* held_global(T* pointer) {
#ifndef HONE_EMULATOR
  asm volatile("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

}  // namespace hone
