// The strict tier's residuals, which measure each column of QR - A and of Q'Q - I against that column alone.
#pragma once

#include "judge/check_parts.cuh"
#include "judge/column_bound.cuh"
#include "judge/column_squares.cuh"
#include "judge/signs.cuh"

__global__ void keep_upper(const double* h, double* r, int64_t count, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, n, n);
    r[i] = at.row <= at.column ? h[i] : 0;
  }
}

// A block of 32 x 8 threads compares 32 columns of one matrix with those of `a`, or else of the identity.
__global__ void worst_column(const double* found, const float* a, bool of_identity, const double* squared_movements,
                             double slack, double* residual, int64_t first, int n) {
  __shared__ double errors[8][32], norms[8][32];
  const int column = blockIdx.y * 32 + threadIdx.x;
  const int64_t matrix = blockIdx.x;
  double error = 0, norm = 0;
  for (int row = threadIdx.y; row < n && column < n; row += 8) {
    const int64_t i = (matrix * n + row) * n + column;
    const double wanted = of_identity ? row == column : a[i];
    error += (found[i] - wanted) * (found[i] - wanted), norm += wanted * wanted;
  }
  errors[threadIdx.y][threadIdx.x] = error, norms[threadIdx.y][threadIdx.x] = norm;
  __syncthreads();
  if (threadIdx.y > 0 || column >= n) return;
  for (int part = 1; part < 8; ++part) error += errors[part][threadIdx.x], norm += norms[part][threadIdx.x];
  const double bound = column_bound(sqrt(norm), sqrt(squared_movements[matrix * n + column]), slack, n);
  check_column(residual, first + matrix, column, sqrt(error), bound);
}

__global__ void check_taus(const double* tau, const double* below, double* residual, int batch, int64_t first, int n) {
  for (int64_t i = grid_thread(); i < batch; i += grid_threads())
    check_signs(residual, first + i, below + i * n, n, n, 1e-4, [&](int j) { return tau[i * n + j]; });
}

inline void plan_strict_check(Plan& plan, const QrCheck& io) {
  const int n = io.n;
  CheckParts parts(plan, io);
  const int64_t size = parts.size;
  const auto squares = plan.scratch<double>(static_cast<int64_t>(parts.most) * n);
  const Matrix q(parts.q, n, size);

  parts.for_each(plan, io, [&](int64_t first, int batch) {
    const LaunchShape everywhere = elementwise(plan, batch * size);
    const auto multiply = [&](Buffer<double> x) {
      plan.launch(kernel("clear_values"), everywhere, squares, batch * n);
      parts.former.multiply(parts.h, parts.tau, x, squares, batch);
    };
    const auto compare_product = [&](bool of_identity, double slack, Buffer<double> residual) {
      plan.launch(kernel("worst_column"), {.grid = {batch, ceil_div(n, 32)}, .block = {32, 8}}, parts.product,
                  io.a + first * size, of_identity, squares, slack, residual, first, n);
    };

    plan.launch(kernel("keep_upper"), everywhere, parts.h, parts.product, batch * size, n);
    multiply(parts.product);
    compare_product(false, factor_slack(n), io.residuals);

    plan.launch(kernel("set_identity"), everywhere, parts.q, batch * size, n, n);
    multiply(parts.q);
    plan.gemm({n, n, n, batch, q.transposed(), q, {parts.product, n, size}, 1, 0, Compute::f64});
    compare_product(true, kOrthogonalitySlack, io.residuals + 1);

    plan.launch(kernel("widen_values"), everywhere, io.a + first * size, parts.product, batch * size);
    sum_column_squares(plan, parts.product, squares, batch, n, n, Rows::below_diagonal);
    plan.launch(kernel("check_taus"), everywhere, parts.tau, squares, io.residuals + 2, batch, first, n);
  });
}
