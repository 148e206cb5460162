// Host twins of the warp-wide matrix instructions. mma.cuh describes the layouts.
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

}  // namespace hone::emulator
