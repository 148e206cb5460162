// The board tier's residuals, which measure each error against the whole matrix. With |.| the largest column sum,
//   |triu(H) - Q'A| <= 20 n eps |A|   and   |Q'Q - I| <= 100 n eps.
#pragma once

#include "judge/check_parts.cuh"

enum ColumnSum { kOfInput, kOfFactorError, kOfOrthogonalityError, kSums };

// A block of 32 x 8 threads sums 32 columns of one matrix. `norms` gets each matrix's |A|.
__global__ void column_sums(const float* a, const float* h, const double* qta, const double* qtq, double* sums,
                            double* norms, int n) {
  __shared__ double partial[kSums][8][32];
  const int column = blockIdx.y * 32 + threadIdx.x;
  const int64_t matrix = blockIdx.x;
  double own[kSums] = {};
  for (int row = threadIdx.y; row < n && column < n; row += 8) {
    const int64_t i = (matrix * n + row) * n + column;
    own[kOfInput] += fabsf(a[i]);
    own[kOfFactorError] += fabs((row <= column ? h[i] : 0) - qta[i]);
    own[kOfOrthogonalityError] += fabs(qtq[i] - (row == column));
  }
  for (int kind = 0; kind < kSums; ++kind) partial[kind][threadIdx.y][threadIdx.x] = own[kind];
  __syncthreads();
  if (const int kind = threadIdx.y; kind < kSums && column < n) {
    double sum = 0;
    for (int part = 0; part < 8; ++part) sum += partial[kind][part][threadIdx.x];
    sums[(matrix * n + column) * kSums + kind] = sum;
    if (kind == kOfInput) raise_to(&norms[matrix], sum);
  }
}

__global__ void check_sums(const double* sums, const double* norms, double* residuals, int64_t columns, int n) {
  const double unit = n * 0x1p-23;
  for (int64_t i = grid_thread(); i < columns; i += grid_threads()) {
    const double* sum = sums + i * kSums;
    check_column(&residuals[0], i / n, i % n, sum[kOfFactorError], fmax(20 * unit * norms[i / n], 1e-300));
    check_column(&residuals[1], i / n, i % n, sum[kOfOrthogonalityError], 100 * unit);
  }
}

inline void plan_board_check(Plan& plan, const QrCheck& io) {
  const int n = io.n;
  CheckParts parts(plan, io);
  const int64_t size = parts.size, columns = static_cast<int64_t>(io.batch) * n;
  const auto sums = plan.scratch<double>(columns * kSums), norms = plan.scratch<double>(io.batch);
  const auto wide = parts.h, qta = parts.product;
  const Matrix q(parts.q, n, size), wide_matrix(wide, n, size);

  plan.launch(kernel("clear_values"), elementwise(plan, io.batch), norms, io.batch);
  parts.for_each(plan, io, [&](int64_t first, int batch) {
    const auto a = io.a + first * size, h = io.h + first * size;
    parts.former.form(parts.h, parts.tau, parts.q, batch);
    plan.launch(kernel("widen_values"), elementwise(plan, batch * size), a, wide, batch * size);
    plan.gemm({n, n, n, batch, q.transposed(), wide_matrix, {qta, n, size}, 1, 0, Compute::f64});
    plan.gemm({n, n, n, batch, q.transposed(), q, wide_matrix, 1, 0, Compute::f64});
    plan.launch(kernel("column_sums"), {.grid = {batch, ceil_div(n, 32)}, .block = {32, 8}}, a, h, qta, wide,
                sums + first * n * kSums, norms + first, n);
  });
  plan.launch(kernel("check_sums"), elementwise(plan, columns), sums, norms, io.residuals, columns, n);
}
