#pragma once

#include "entries.cuh"

// Copies symmetric matrices to FP64, from their lower triangles.
__global__ void widen_symmetric(const float* a, double* work, int64_t count, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, column] = locate(i, n, n);
    work[i] = a[(matrix * n + max(row, column)) * n + min(row, column)];
  }
}
