// Host twins of CUDA's barriers, warp collectives and atomics. Threads are fibers, so only a wait lets another run.
#pragma once

namespace hone::emulator {

template <typename T>
const T* exchange(unsigned mask, const T& offer) {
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
  T result = all[__builtin_ctz(mask)];
  for (mask &= mask - 1; mask != 0; mask &= mask - 1) result = op(result, all[__builtin_ctz(mask)]);
  return result;
}

template <typename T, typename U>
T replace(T* place, U value, bool may_be_waiting = false) {
  const T old = *place;
  *place = static_cast<T>(value);
  if (*place != old) {
    runtime.progress();
  } else if (may_be_waiting) {
    runtime.poll(true);
  }
  return old;
}

}  // namespace hone::emulator

inline void __syncthreads() { hone_runtime.barrier(0, 0, true); }
inline void __syncwarp(unsigned mask = ~0u) { hone::emulator::exchange(mask, 0); }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __nanosleep(unsigned) { hone_runtime.progress(), hone_runtime.poll(false); }

inline int __syncthreads_count(int predicate) {
  static int counts[16];
  int& count = counts[hone_runtime.cluster_rank];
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
  return hone::emulator::shuffle(mask, value, hone_runtime.lane ^ bits, width);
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

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return __reduce_add_sync(mask, predicate != 0 ? 1u << hone_runtime.lane : 0u);
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate == 0) == 0; }

#define HONE_ATOMIC(name, result, may_be_waiting)                  \
  template <typename T, typename U>                                \
  T name(T* place, U operand) {                                    \
    const T value = static_cast<T>(operand);                       \
    return hone::emulator::replace(place, result, may_be_waiting); \
  }
HONE_ATOMIC(atomicAdd, *place + value, value == 0)
HONE_ATOMIC(atomicSub, *place - value, false)
HONE_ATOMIC(atomicOr, *place | value, value == 0)
HONE_ATOMIC(atomicAnd, value&* place, false)
HONE_ATOMIC(atomicMax, max(*place, value), false)
HONE_ATOMIC(atomicMin, min(*place, value), false)
HONE_ATOMIC(atomicInc, *place >= value ? 0 : *place + 1, false)
HONE_ATOMIC(atomicExch, value, true)
#undef HONE_ATOMIC

template <typename T, typename U, typename V>
T atomicCAS(T* place, U expected, V value) {
  return hone::emulator::replace(place, *place == static_cast<T>(expected) ? static_cast<T>(value) : *place, true);
}
