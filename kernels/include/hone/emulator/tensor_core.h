// Host twins of the warp-wide matrix instructions. mma.cuh and mma_f16.cuh describe the layouts.
#pragma once

namespace hone::emulator {

// `read` turns a register into the value that the hardware would multiply.
template <typename T, typename Read>
__attribute__((no_sanitize("address", "undefined"))) void mma_k8(T (&d)[4], const T (&a)[4], const T (&b)[2],
                                                                 Read read) {
  struct Offer {
    T a[4], b[2];
  };
  const int g = runtime.lane / 4, t = runtime.lane % 4;
  const Offer* lanes = exchange(~0u, Offer{{read(a[0]), read(a[1]), read(a[2]), read(a[3])}, {read(b[0]), read(b[1])}});
  for (int i = 0; i < 4; ++i) {
    double sum = d[i];
    for (int k = 0; k < 8; ++k) {
      const double left = lanes[4 * g + k % 4].a[i / 2 + k / 4 * 2];
      sum += left * lanes[4 * (2 * t + i % 2) + k % 4].b[k / 4];
    }
    d[i] = static_cast<T>(sum);
  }
}

inline uint32_t to_half(float x) { return __builtin_bit_cast(uint16_t, static_cast<_Float16>(x)); }

// By hand, because the compiler's own conversion is a slow library call.
inline float from_half(uint32_t pair, int which) {
  const uint32_t bits = pair >> 16 * which, magnitude = bits & 0x7fff;
  const float value = magnitude >= 0x7c00 ? INFINITY : __uint_as_float(magnitude << 13) * 0x1p112f;
  return (bits & 0x8000) != 0 ? -value : value;
}

__attribute__((no_sanitize("address", "undefined"))) inline void mma_k16(float (&d)[4], const uint32_t (&a)[4],
                                                                         uint32_t b0, uint32_t b1) {
  struct Offer {
    float a[4][2], b[2][2];
  } offer;
  for (int e = 0; e < 2; ++e) {
    for (int i = 0; i < 4; ++i) offer.a[i][e] = from_half(a[i], e);
    offer.b[0][e] = from_half(b0, e), offer.b[1][e] = from_half(b1, e);
  }
  const int g = runtime.lane / 4, t = runtime.lane % 4;
  const Offer* lanes = exchange(~0u, offer);
  for (int i = 0; i < 4; ++i) {
    double sum = d[i];
    for (int k = 0; k < 16; ++k) {
      const double left = lanes[4 * g + k % 8 / 2].a[i / 2 + k / 8 * 2][k % 2];
      sum += left * lanes[4 * (2 * t + i % 2) + k % 8 / 2].b[k / 8][k % 2];
    }
    d[i] = static_cast<float>(sum);
  }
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

}  // namespace hone::emulator
