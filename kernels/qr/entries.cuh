// Plain kernels that stride over the entries of a batch of row-major matrices.
#pragma once

#include <hone/memory.cuh>
#include <hone/plan.cuh>

// For kernels that stride over `count` elements.
inline LaunchShape elementwise(const Plan& plan, int64_t count) {
  return {.grid = min(count / 2048 + 1, static_cast<int64_t>(16 * plan.device.multiprocessors)), .block = 128};
}

struct Entry {
  int64_t matrix;
  int row, column;
};

inline Entry locate(int64_t index, int rows, int columns) {
  const int64_t line = index / columns;
  return {line / rows, static_cast<int>(line % rows), static_cast<int>(index - line * columns)};
}

__global__ void widen_values(const float* from, double* to, int64_t count) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) to[i] = from[i];
}

// `from` holds the transposes of m x n matrices.
__global__ void widen_transposes(const float* from, double* to, int64_t count, int m, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, m, n);
    to[i] = from[(at.matrix * n + at.column) * m + at.row];
  }
}

__global__ void clear_values(double* values, int64_t count) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) values[i] = 0;
}

__global__ void set_identity(double* q, int64_t count, int m, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, m, n);
    q[i] = at.row == at.column;
  }
}

// How many matrices to take at a time, so that a copy of `size` entries for each stays within `most_entries`.
inline int matrices_in_part(int batch, int64_t size, int64_t most_entries) {
  return static_cast<int>(min(static_cast<int64_t>(min(batch, 32768)), ceil_div(most_entries, size)));
}
