// What every candidate has without asking: the C library's integers, constants and math, knobs and a little arithmetic.
#pragma once

#ifdef HONE_EMULATOR
#include <hone/emulator/shim.h>
#else
// NVRTC has no standard library.
#include <hone/std/algorithm.h>
#include <hone/std/constants.h>
#include <hone/std/functions.h>
#include <hone/std/integers.h>
#define HONE_EXPORTED
#define __asm__ asm
#define __volatile__ volatile
#endif

// Declares `constexpr int name`, and the values that the tuner may give it: HONE_KNOB(kPanel, 64, {32, 64, 128});
#define HONE_KNOB(name, initial, ...) constexpr int name = ::hone::detail::knob(#name, initial)

// Starts a phase of a kernel, which lasts until the next: HONE_PHASE("update"); Only a profile compiles it to any code.
#define HONE_PHASE(name) static_cast<void>(sizeof("" name))

namespace hone {

constexpr unsigned kFullWarp = 0xffffffff;

template <typename T, typename U>
constexpr T ceil_div(T value, U divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename T, typename U>
constexpr T round_up(T value, U multiple) {
  return ceil_div(value, multiple) * multiple;
}

// The smallest power of two that is at least `value`.
template <typename T>
constexpr T ceil_pow2(T value) {
  T power = 1;
  while (power < value) power *= 2;
  return power;
}

namespace detail {

struct KnobValue {
  const char* name;
  int value;
};

constexpr int knob(const char* name, int initial) {
  const KnobValue given[] = {HONE_KNOB_VALUES{"", 0}};
  for (const KnobValue& entry : given) {
    int i = 0;
    while (name[i] != 0 && name[i] == entry.name[i]) ++i;
    if (name[i] == entry.name[i]) return entry.value;
  }
  return initial;
}

}  // namespace detail
}  // namespace hone

using namespace hone;
