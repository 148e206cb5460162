// A wide system is handled through its transpose.
#pragma once

#include "entries.cuh"

// Copies each m x n matrix, or its transpose if that is taller, to rows that are `stride` apart.
__global__ void widen_as_tall(const float* a, double* tall, int64_t count, int m, int n, int stride) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, column] = locate(i, m, n);
    tall[m >= n ? (matrix * m + row) * stride + column : (matrix * n + column) * stride + row] = a[i];
  }
}
