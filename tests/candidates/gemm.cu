// b = a a through GEMM steps that use every option: both transpositions, strides, offsets, alpha, beta and each type.
#include <cuda_fp16.h>

#include "square.cuh"

// Each row of a, padded: in double, and split into two halves.
__global__ void convert(const float* a, double* wide, __half* high, __half* low, int count, int n) {
  for (int i = grid_thread(); i < count; i += grid_threads()) {
    const int at = i / n * (n + 3) + i % n;
    wide[at] = a[i];
    high[at] = __float2half(a[i]);
    low[at] = __float2half(a[i] - __half2float(high[at]));
  }
}

__global__ void add_transposed(const double* from, float* b, int count, int n) {
  for (int i = grid_thread(); i < count; i += grid_threads()) b[i] += from[i / (n * n) * n * n + i % n * n + i / n % n];
}

HONE_PLAN(Plan& plan, const Square& io) {
  const int n = io.n, batch = io.batch, row = n + 3;
  const auto wide = plan.scratch<double>(batch * n * row), product = plan.scratch<double>(entries(io));
  const auto high = plan.scratch<__half>(2 * batch * n * row), low = high + batch * n * row;
  plan.launch(kernel("convert"), {.grid = 2, .block = 64}, io.a, wide, high, low, entries(io), n);

  // A quarter in FP32, a quarter from the halves, and half in FP64.
  const Matrix a(io.a, n, n * n), b(io.b, n, n * n), h(high, row, n * row), l(low, row, n * row), w(wide, row, n * row);
  plan.gemm({n, n, n, batch, a, a, b, 0.125, 0});
  plan.gemm({n, n, n, batch, h, h, b, 0.25, 2});
  plan.gemm({n, n, n, batch, h, l, b, 0.25, 1});
  plan.gemm({n, n, n, batch, l, h, b, 0.25, 1});
  plan.gemm({n, n, n, batch, w.transposed(), w.transposed(), {product, n, n * n}, 0.5, 0, Compute::f64});
  plan.launch(kernel("add_transposed"), {.grid = 2, .block = 64}, product, io.b, entries(io), n);
}
