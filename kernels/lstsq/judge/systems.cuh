// The inputs: a family of QR's with a little noise for full rank, transposed if it is to be wide, and its right sides.
#pragma once

#include "judge/column_squares.cuh"
#include "judge/families.cuh"

constexpr float kRankNoise = 1e-3f;  // of a column's norm

inline double norm_or_one(double squares) { return squares > 0 ? sqrt(squares) : 1; }

__global__ void fill_matrices(const float* tall, const double* squares, float* a, int64_t count, int m, int n,
                              float noise, const uint64_t* seed) {
  const int rows = max(m, n), k = min(m, n);
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, column] = locate(i, rows, k);
    const double size = noise * norm_or_one(squares[matrix * k + column]) / sqrt(1.0 * rows);
    a[m >= n ? i : (matrix * m + column) * n + row] = tall[i] + size * Random{*seed + 1}[i].normal();
  }
}

__global__ void fill_sides(const float* a, const double* squares, float* b, int64_t count, int m, int n, int sides,
                           const uint64_t* seed) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, side] = locate(i, m, sides);
    const Random random = Random{*seed + 2}[matrix][side];
    double value = random[n + row].normal() * (m < n ? norm_or_one(squares[matrix * m + row]) : 1);
    if (m >= n && (matrix + side) % 2 == 1) {
      value = 0;
      for (int j = 0; j < n; ++j)
        value += a[(matrix * m + row) * n + j] * random[j].normal() / norm_or_one(squares[matrix * n + j]);
    }
    b[i] = value;
  }
}

inline void plan_systems(Plan& plan, const LstsqCase& io) {
  const int rows = max(io.m, io.n), k = min(io.m, io.n);
  const int64_t count = int64_t{io.batch} * rows * k, sides = int64_t{io.batch} * io.m * io.sides;
  const auto tall = plan.scratch<float>(count);
  const auto wide = plan.scratch<double>(count), squares = plan.scratch<double>(int64_t{io.batch} * k);
  const bool has_rank =
      io.family == Family::diagonal || io.family == Family::companion || io.family == Family::nearidentity;
  plan_inputs(plan, tall, io.batch, rows, k, {io.family, io.cond, io.seed});
  plan.launch(kernel("widen_values"), elementwise(plan, count), tall, wide, count);
  sum_column_squares(plan, wide, squares, io.batch, rows, k);
  plan.launch(kernel("fill_matrices"), elementwise(plan, count), tall, squares, io.a, count, io.m, io.n,
              has_rank ? 0 : kRankNoise, io.seed);
  plan.launch(kernel("fill_sides"), elementwise(plan, 16 * sides), io.a, squares, io.b, sides, io.m, io.n, io.sides,
              io.seed);
}
