// Host twins of CUDA's barriers and warp collectives. Threads are fibers, so only a wait lets another run.
#pragma once

namespace hone::emulator {

inline unsigned iterations;

template <typename T>
const T* exchange(unsigned mask, const T& offer) {
  static_assert(sizeof(T) <= 128, "lanes exchange at most 128 bytes");
  return static_cast<const T*>(runtime.exchange(mask, &offer, sizeof(T)));
}

// Reading from outside the group of `width` lanes gives the lane's own value.
template <typename T>
T shuffle(unsigned mask, T value, int source, int width) {
  const int lane = runtime.lane;
  return exchange(mask, value)[source >= 0 && source / width == lane / width ? source : lane];
}

template <typename T, typename Op>
T fold(unsigned mask, T value, Op op) {
  const T* all = exchange(mask, value);
  mask = runtime.members;
  T result = all[__builtin_ctz(mask)];
  for (mask &= mask - 1; mask != 0; mask &= mask - 1) result = op(result, all[__builtin_ctz(mask)]);
  return result;
}

// Stands in the loops of a file that may wait for memory to change. Other threads need a turn to change it.
constexpr bool next_iteration() {
  if (!__builtin_is_constant_evaluated() && ++iterations % 256 == 0) runtime.spin();
  return true;
}

}  // namespace hone::emulator

inline void __syncthreads() { hone_runtime.barrier(0, 0, true); }
inline void __syncwarp(unsigned mask = ~0u) { hone::emulator::exchange(mask, 0); }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}
inline void __threadfence_cluster() {}
inline void __nanosleep(unsigned) { hone_runtime.sleep(); }
inline unsigned __activemask(int line = __builtin_LINE()) { return hone_runtime.active_lanes(line); }
inline void cudaGridDependencySynchronize() { hone_runtime.wait_for_previous_step(); }
inline void cudaTriggerProgrammaticLaunchCompletion() {}

inline long long clock64() {
  static long long cycles;
  return cycles += 64;
}

inline int __syncthreads_count(int predicate) {
  __shared__ int count;
  count = 0;
  __syncthreads();
  count += predicate != 0;
  __syncthreads();
  const int result = count;
  __syncthreads();
  return result;
}
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return __syncthreads_count(predicate == 0) == 0; }

template <typename T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return hone::emulator::shuffle(mask, value, hone_runtime.lane / width * width + (source & (width - 1)), width);
}
template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
  const int source = hone_runtime.lane ^ bits;  // may lie in an earlier group, but not in a later one
  return hone::emulator::shuffle(mask, value, source, source < hone_runtime.lane ? 32 : width);
}
template <typename T>
T __shfl_down_sync(unsigned mask, T value, int distance, int width = 32) {
  return hone::emulator::shuffle(mask, value, hone_runtime.lane + distance, width);
}
template <typename T>
T __shfl_up_sync(unsigned mask, T value, int distance, int width = 32) {
  return hone::emulator::shuffle(mask, value, hone_runtime.lane - distance, width);
}

template <typename T>
T __reduce_add_sync(unsigned mask, T value) {
  return hone::emulator::fold(mask, value, [](T a, T b) { return a + b; });
}
template <typename T>
T __reduce_max_sync(unsigned mask, T value) {
  return hone::emulator::fold(mask, value, max<T, T>);
}
template <typename T>
T __reduce_min_sync(unsigned mask, T value) {
  return hone::emulator::fold(mask, value, min<T, T>);
}
inline unsigned __reduce_and_sync(unsigned mask, unsigned value) {
  return hone::emulator::fold(mask, value, [](unsigned a, unsigned b) { return a & b; });
}
inline unsigned __reduce_or_sync(unsigned mask, unsigned value) { return ~__reduce_and_sync(mask, ~value); }
inline unsigned __reduce_xor_sync(unsigned mask, unsigned value) {
  return hone::emulator::fold(mask, value, [](unsigned a, unsigned b) { return a ^ b; });
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return __reduce_add_sync(mask, predicate != 0 ? 1u << hone_runtime.lane : 0u);
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate == 0) == 0; }
inline int __uni_sync(unsigned mask, int predicate) {
  return __any_sync(mask, predicate) == __all_sync(mask, predicate);
}

template <typename T>
unsigned __match_any_sync(unsigned mask, T value) {
  const T* all = hone::emulator::exchange(mask, value);
  unsigned same = 0;
  for (int lane = 0; lane < 32; ++lane) {
    if ((hone_runtime.members >> lane & 1) != 0 && memcmp(all + lane, &value, sizeof value) == 0) same |= 1u << lane;
  }
  return same;
}
template <typename T>
unsigned __match_all_sync(unsigned mask, T value, int* all_same) {
  const unsigned same = __match_any_sync(mask, value);
  *all_same = same == hone_runtime.members;
  return *all_same ? mask : 0;
}
