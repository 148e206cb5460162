// The one matrix that a block factors.
#pragma once

#include <hone/memory.cuh>

namespace onchip {

struct Job {
  const float* a;  // m x n
  float* qt;       // k x m, or null for R alone
  float* rt;       // n x k
  int m, n, k;

  __forceinline__ Job(const float* all_a, float* all_qt, float* all_rt, int rows, int columns, bool with_q)
      : m(rows), n(columns), k(min(rows, columns)) {
    const int64_t matrix = blockIdx.x;
    a = all_a + matrix * (m * n);
    qt = with_q ? all_qt + matrix * (k * m) : nullptr;
    rt = all_rt + matrix * (n * k);
  }
};

// Whether lines of `length` floats from `first` on can be moved in vectors of kCount.
template <int kCount>
__forceinline__ bool lines_align(const float* first, int length) {
  return (reinterpret_cast<uint64_t>(first) / sizeof(float) | length) % kCount == 0;
}

}  // namespace onchip
