// For results that come without a Q. With A's columns scaled to norm 1, this finds the upper triangle X that makes the
// columns of A X orthonormal. The norm of a column of X, its gain, tells how much that direction magnifies A's errors.
// A ridge keeps the gains under 1 / kRidge where A lacks rank.
#pragma once

#include "eliminate.cuh"
#include "judge/column_squares.cuh"

constexpr double kRidge = 4e-6;  // its square is well above FP64's errors in a Gram matrix

// Anything under this norm counts as having it, so that a column of zeros stays comparable.
inline double norm_from(double squares) { return sqrt(squares) + 1e-38; }

__global__ void divide_by_norms(double* x, const double* squares, int64_t count, int m, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, m, n);
    x[i] /= norm_from(squares[at.matrix * n + at.column]);
  }
}

__global__ void add_ridge_and_identity(double* table, int64_t count, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, n, 2 * n);
    if (at.column == at.row) table[i] += kRidge * kRidge;
    if (at.column >= n) table[i] = at.column - n == at.row;
  }
}

// Eliminating [L D L', I] has left [D L', 1 / L], and X' is the right half over the root of D.
__global__ void finish_whitening(double* table, double* gains, int64_t rows, int n) {
  for (int64_t i = grid_thread(); i < rows; i += grid_threads()) {
    double* row = table + i * 2 * n;
    const double scale = 1 / sqrt(row[i % n]);
    double squares = 0;
    for (int j = n; j <= n + i % n; ++j) row[j] *= scale, squares += row[j] * row[j];
    gains[i] = sqrt(squares);
  }
}

struct Whitening {
  Whitening(Plan& plan, int64_t most_matrices, int n)
      : squares(plan.scratch<double>(most_matrices * n)),
        gains(plan.scratch<double>(most_matrices * n)),
        table{plan.scratch<double>(most_matrices * n * 2 * n), n, 2 * n} {}

  // Scales the columns of `a`, which has m rows, and finds X for it.
  void find(Plan& plan, Buffer<double> a, int batch, int m) const {
    const int n = table.rows;
    const int64_t size = int64_t{m} * n, rows = int64_t{batch} * n;
    const Matrix matrix(a, n, size);
    sum_column_squares(plan, a, squares, batch, m, n);
    plan.launch(kernel("divide_by_norms"), elementwise(plan, batch * size), a, squares, batch * size, m, n);
    plan.gemm({n, n, m, batch, matrix.transposed(), matrix, table.from(0, 0), 1, 0, Compute::f64});
    plan.launch(kernel("add_ridge_and_identity"), elementwise(plan, batch * table.size()), table.data,
                batch * table.size(), n);
    eliminate(plan, table, batch, 0);
    plan.launch(kernel("finish_whitening"), elementwise(plan, 16 * rows), table.data, gains, rows, n);
  }

  Matrix x_transposed() const { return table.from(0, table.rows); }
  Matrix x() const { return x_transposed().transposed(); }

  Buffer<double> squares, gains;  // for each column of A as it was, and of X
  Tables table;
};
