// Host twins of CUDA's atomics, and of loads and stores with a hint for the caches.
#pragma once

namespace hone::emulator {

// A thread that changes nothing may be waiting for another to do so.
template <typename T, typename U>
T replace(T* place, U value, bool may_be_waiting = false) {
  const T old = *place;
  *place = static_cast<T>(value);
  if (__builtin_memcmp(place, &old, sizeof old) != 0) {
    runtime.progress();
  } else if (may_be_waiting) {
    runtime.poll(true);
  }
  return old;
}

// Only integers are flags. A sum of real numbers adds zero for other reasons.
template <typename T>
bool is_zero_integer(T value) {
  if constexpr (OneOf<T, int, unsigned, long, unsigned long, long long, unsigned long long>) return value == 0;
  return false;
}

template <typename T>
T sum(T a, T b) {
  return a + b;
}
inline float2 sum(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
inline float4 sum(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

template <typename T>
struct Identity {
  using Type = T;
};

// A parameter of this type is converted to T, and has no say in what T is.
template <typename T>
using Converted = typename Identity<T>::Type;

}  // namespace hone::emulator

#define HONE_SCOPE(name, scope)               \
  template <typename T, typename... Values>   \
  T name##scope(T* place, Values... values) { \
    return name(place, values...);            \
  }
#define HONE_ATOMIC(name, result, may_be_waiting)                  \
  template <typename T>                                            \
  T name(T* place, hone::emulator::Converted<T> value) {           \
    return hone::emulator::replace(place, result, may_be_waiting); \
  }                                                                \
  HONE_SCOPE(name, _block) HONE_SCOPE(name, _system)
HONE_ATOMIC(atomicAdd, hone::emulator::sum(*place, value), hone::emulator::is_zero_integer(value))
HONE_ATOMIC(atomicSub, *place - value, false)
HONE_ATOMIC(atomicOr, *place | value, value == 0)
HONE_ATOMIC(atomicAnd, value&* place, false)
HONE_ATOMIC(atomicXor, *place ^ value, false)
HONE_ATOMIC(atomicMax, max(*place, value), false)
HONE_ATOMIC(atomicMin, min(*place, value), false)
HONE_ATOMIC(atomicInc, *place >= value ? 0 : *place + 1, false)
HONE_ATOMIC(atomicDec, *place == 0 || *place > value ? value : *place - 1, false)
HONE_ATOMIC(atomicExch, value, true)
#undef HONE_ATOMIC

template <typename T>
T atomicCAS(T* place, hone::emulator::Converted<T> expected, hone::emulator::Converted<T> value) {
  const bool matches = __builtin_memcmp(place, &expected, sizeof expected) == 0;
  return hone::emulator::replace(place, matches ? value : *place, true);
}
HONE_SCOPE(atomicCAS, _block)
HONE_SCOPE(atomicCAS, _system)
#undef HONE_SCOPE

template <typename T>
T __ldg(const T* from) {
  return *from;
}
#define __ldca __ldg
#define __ldcg __ldg
#define __ldcs __ldg
#define __ldlu __ldg
#define __ldcv __ldg

template <typename T>
void __stwb(T* to, hone::emulator::Converted<T> value) {
  *to = value;
}
#define __stcg __stwb
#define __stcs __stwb
#define __stwt __stwb

#define __trap __builtin_trap
#define __brkpt __builtin_trap
