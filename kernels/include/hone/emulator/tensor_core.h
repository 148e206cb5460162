// Host twins of the warp-wide matrix instructions. mma.cuh and mma_f16.cuh describe the layouts.
#pragma once

#include <hone/emulator/cut_sum.h>

namespace hone::emulator {

__attribute__((no_sanitize("address", "undefined"))) inline void mma_f64(double (&d)[4], double a_top, double a_bottom,
                                                                         double b) {
  struct Offer {
    double a[2], b;
  };
  const int g = runtime.lane / 4, t = runtime.lane % 4;
  const Offer* lanes = exchange(~0u, Offer{{a_top, a_bottom}, b});
  for (int i = 0; i < 4; ++i) {
    for (int k = 0; k < 4; ++k) d[i] += lanes[4 * g + k].a[i / 2] * lanes[4 * (2 * t + i % 2) + k].b;
  }
}

// A lane's factors: of its upper and lower row, and of its column, at the same depths.
struct Factors {
  float a[2][4], b[4];
};

__attribute__((no_sanitize("address", "undefined"))) inline void mma_f32(Format format, float (&d)[4],
                                                                         const Factors& mine) {
  const int g = runtime.lane / 4, t = runtime.lane % 4;
  const Factors* lanes = exchange(~0u, mine);
  for (int i = 0; i < 4; ++i) {
    Four a[4], b[4];
    for (int k = 0; k < 4; ++k) {
      __builtin_memcpy(&a[k], lanes[4 * g + k].a[i / 2], sizeof(Four));
      __builtin_memcpy(&b[k], lanes[4 * (2 * t + i % 2) + k].b, sizeof(Four));
    }
    d[i] = cut_sum(format, d[i], a, b);
  }
}

inline void mma_tf32(float (&d)[4], const float (&a)[4], const float (&b)[2]) {
  const auto cut = [](float x) { return __uint_as_float(__float_as_uint(x) & 0xffffe000); };
  mma_f32(kWideFormat, d, {{{cut(a[0]), cut(a[2])}, {cut(a[1]), cut(a[3])}}, {cut(b[0]), cut(b[1])}});
}

// These two are by hand, because the compiler's own conversions are slow library calls.
inline uint32_t to_half(float x) {
  const uint32_t bits = __float_as_uint(x), sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff;
  if (x != x) return sign | 0x7e00;
  if (magnitude >= 0x477ff000) return sign | 0x7c00;
  if (magnitude < 0x38800000) return sign | (__float_as_uint(__uint_as_float(magnitude) + 0.5f) & 0x7ff);  // subnormal
  return sign | (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
}

inline float from_half(uint32_t pair, int which) {
  const uint32_t bits = pair >> 16 * which, magnitude = bits & 0x7fff;
  const float value = magnitude >= 0x7c00 ? INFINITY : __uint_as_float(magnitude << 13) * 0x1p112f;
  return (bits & 0x8000) != 0 ? -value : value;
}

__attribute__((no_sanitize("address", "undefined"))) inline void mma_f16(float (&d)[4], const uint32_t (&a)[4],
                                                                         uint32_t b0, uint32_t b1) {
  Factors mine;
  for (int e = 0; e < 2; ++e) {
    for (int i = 0; i < 4; ++i) mine.a[i % 2][i / 2 * 2 + e] = from_half(a[i], e);
    mine.b[e] = from_half(b0, e), mine.b[2 + e] = from_half(b1, e);
  }
  mma_f32(kFp16Format, d, mine);
}

inline void load_matrices(uint32_t (&registers)[4], const void* row, bool transposed) {
  struct Row {
    uint16_t halves[8];
  };
  const int g = runtime.lane / 4, t = runtime.lane % 4;
  const Row* rows = exchange(~0u, *static_cast<const Row*>(row));
  for (int i = 0; i < 4; ++i, rows += 8) {
    const auto at = [&](int k) -> uint32_t { return transposed ? rows[k].halves[g] : rows[g].halves[k]; };
    registers[i] = at(2 * t) | at(2 * t + 1) << 16;
  }
}

inline void store_matrices(void* row, const uint32_t (&registers)[4]) {
  uint32_t* const* rows = exchange(~0u, static_cast<uint32_t*>(row));
  for (int i = 0; i < 4; ++i) rows[8 * i + runtime.lane / 4][runtime.lane % 4] = registers[i];
}

}  // namespace hone::emulator
