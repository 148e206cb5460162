// The sum of the squares in each column of a batch of matrices, in FP64.
#pragma once

#include "entries.cuh"

constexpr int kSummedRows = 64;  // by one thread

enum class Rows { all, below_diagonal };

__global__ void add_column_squares(const double* x, double* sums, int64_t count, int m, int n, Rows which) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, ceil_div(m, kSummedRows), n);
    const int first = max(at.row * kSummedRows, which == Rows::all ? 0 : at.column + 1);
    double sum = 0;
    for (int row = first; row < min(m, (at.row + 1) * kSummedRows); ++row) {
      const double entry = x[(at.matrix * m + row) * n + at.column];
      sum += entry * entry;
    }
    atomicAdd(&sums[at.matrix * n + at.column], sum);
  }
}

inline void sum_column_squares(Plan& plan, Buffer<double> x, Buffer<double> sums, int batch, int m, int n,
                               Rows which = Rows::all) {
  const int64_t columns = static_cast<int64_t>(batch) * n, count = columns * ceil_div(m, kSummedRows);
  plan.launch(kernel("clear_values"), elementwise(plan, columns), sums, columns);
  plan.launch(kernel("add_column_squares"), elementwise(plan, 16 * count), x, sums, count, m, n, which);
}
