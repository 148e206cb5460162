// Gaussian elimination without row exchanges, in FP64, of tables with at least as many columns as rows. A table ends
// as U on and above its diagonal, and the multipliers below. A pivot under `least` in size eliminates nothing.
#pragma once

#include "entries.cuh"

constexpr int kCorner = 32;

struct Tables {
  Buffer<double> data;
  int rows, columns;

  int64_t size() const { return static_cast<int64_t>(rows) * columns; }
  Matrix from(int row, int column) const {
    return {data + static_cast<int64_t>(row) * columns + column, columns, size()};
  }
};

inline double multiplier(double entry, double pivot, double least) { return fabs(pivot) < least ? 0 : entry / pivot; }

// A block for each table, and a thread for each row of the corner.
__global__ void eliminate_corner(double* corner, int64_t size, int64_t stride, int width, double least) {
  __shared__ double square[kCorner][kCorner + 1];
  corner += blockIdx.x * size;
  const int own = threadIdx.x;
  for (int row = 0; row < width; ++row) square[row][own] = corner[row * stride + own];
  for (int j = 0; j < width; ++j) {
    __syncthreads();
    if (own <= j) continue;
    square[own][j] = multiplier(square[own][j], square[j][j], least);
    for (int column = j + 1; column < width; ++column) square[own][column] -= square[own][j] * square[j][column];
  }
  __syncthreads();
  for (int row = 0; row < width; ++row) corner[row * stride + own] = square[row][own];
}

// A thread for each of the columns right of a corner, and of the rows below it.
__global__ void eliminate_edges(double* corners, int64_t count, int64_t size, int64_t stride, int width, int right,
                                int below, double least) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, 1, right + below);
    double* corner = corners + at.matrix * size;
    const bool is_row = at.column >= right;
    double* line = is_row ? corner + (width + at.column - right) * stride : corner + width + at.column;
    const int64_t along = is_row ? 1 : stride, across = is_row ? stride : 1;
    double solved[kCorner];
    for (int j = 0; j < width; ++j) {
      double entry = line[j * along];
      for (int earlier = 0; earlier < j; ++earlier) entry -= solved[earlier] * corner[j * along + earlier * across];
      line[j * along] = solved[j] = is_row ? multiplier(entry, corner[j * (stride + 1)], least) : entry;
    }
  }
}

inline void eliminate(Plan& plan, const Tables& tables, int batch, double least) {
  for (int first = 0; first < tables.rows; first += kCorner) {
    const int width = min(kCorner, tables.rows - first), next = first + width;
    const int below = tables.rows - next, right = tables.columns - next;
    const auto corner = tables.data + static_cast<int64_t>(first) * (tables.columns + 1);
    plan.launch(kernel("eliminate_corner"), {.grid = batch, .block = width}, corner, tables.size(), tables.columns,
                width, least);
    const int64_t lines = static_cast<int64_t>(batch) * (right + below);
    if (lines == 0) continue;
    plan.launch(kernel("eliminate_edges"), elementwise(plan, 16 * lines), corner, lines, tables.size(), tables.columns,
                width, right, below, least);
    if (below == 0) continue;
    plan.gemm({below, right, width, batch, tables.from(next, first), tables.from(first, next), tables.from(next, next),
               -1, 1, Compute::f64});
  }
}
