// The board tier's residuals, which measure each error against the whole matrix. With |.| the largest column sum,
//   |triu(H) - Q'A| <= 20 n eps |A|   and   |Q'Q - I| <= 100 n eps.
#pragma once

#include "judge/check_parts.cuh"

enum Norm { kOfInput, kOfFactorError, kOfOrthogonalityError, kNorms };

// A block of 32 x 8 threads sums 32 columns of one matrix.
__global__ void column_norms(const float* a, const float* h, const double* qta, const double* qtq, double* norms,
                             int n) {
  __shared__ double partial[kNorms][8][32];
  const int column = blockIdx.y * 32 + threadIdx.x;
  double sums[kNorms] = {};
  for (int row = threadIdx.y; row < n && column < n; row += 8) {
    const int64_t i = (static_cast<int64_t>(blockIdx.x) * n + row) * n + column;
    sums[kOfInput] += fabsf(a[i]);
    sums[kOfFactorError] += fabs((row <= column ? h[i] : 0) - qta[i]);
    sums[kOfOrthogonalityError] += fabs(qtq[i] - (row == column));
  }
  for (int norm = 0; norm < kNorms; ++norm) partial[norm][threadIdx.y][threadIdx.x] = sums[norm];
  __syncthreads();
  if (const int norm = threadIdx.y; norm < kNorms) {
    double sum = 0;
    for (int part = 0; part < 8; ++part) sum += partial[norm][part][threadIdx.x];
    raise_to(&norms[static_cast<int64_t>(blockIdx.x) * kNorms + norm], sum);
  }
}

__global__ void worst_shares(const double* norms, double* residuals, int batch, double factor, double orthogonality) {
  for (int64_t matrix = grid_thread(); matrix < batch; matrix += grid_threads()) {
    const double* norm = norms + matrix * kNorms;
    raise_to(&residuals[0], norm[kOfFactorError] / fmax(factor * norm[kOfInput], 1e-300));
    raise_to(&residuals[1], norm[kOfOrthogonalityError] / orthogonality);
  }
}

inline void plan_board_check(Plan& plan, const QrCheck& io) {
  const int n = io.n;
  CheckParts parts(plan, io);
  const int64_t size = parts.size, norm_count = static_cast<int64_t>(io.batch) * kNorms;
  const auto norms = plan.scratch<double>(norm_count), wide = parts.h, qta = parts.product;
  const Matrix q(parts.q, n, size), wide_matrix(wide, n, size);

  plan.launch(kernel("clear"), elementwise(plan, norm_count), norms, norm_count);
  parts.for_each(plan, io, [&](int64_t first, int batch) {
    const auto a = io.a + first * size, h = io.h + first * size;
    parts.former.form(parts.h, parts.tau, parts.q, batch);
    plan.launch(kernel("widen"), elementwise(plan, batch * size), a, wide, batch * size);
    plan.gemm({n, n, n, batch, q.transposed(), wide_matrix, {qta, n, size}, 1, 0, Compute::f64});
    plan.gemm({n, n, n, batch, q.transposed(), q, wide_matrix, 1, 0, Compute::f64});
    plan.launch(kernel("column_norms"), {.grid = {batch, ceil_div(n, 32)}, .block = {32, 8}}, a, h, qta, wide,
                norms + first * kNorms, n);
  });
  const double unit = n * 0x1p-23;
  plan.launch(kernel("worst_shares"), elementwise(plan, io.batch), norms, io.residuals, io.batch, 20 * unit,
              100 * unit);
}
