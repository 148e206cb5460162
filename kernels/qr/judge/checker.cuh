// Both residuals of a factorization in FP64, for every matrix of the batch.
#pragma once

#include "judge/form_q.cuh"

enum Norm { kOfInput, kOfFactorError, kOfOrthogonalityError, kNorms };

__global__ void widen(const float* from, double* to, int64_t count) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) to[i] = from[i];
}

__global__ void clear(double* values, int64_t count) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) values[i] = 0;
}

// Non-negative doubles are ordered like their bits. NaN counts as infinite, so that it can never pass.
inline void raise_to(double* most, double value) {
  atomicMax(reinterpret_cast<unsigned long long*>(most), __double_as_longlong(value == value ? value : INFINITY));
}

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

inline void plan_residuals(Plan& plan, const QrCheck& io, double factor_bound, double orthogonality_bound) {
  const int n = io.n;
  const int64_t size = static_cast<int64_t>(n) * n;
  // A large batch is checked in parts, which keeps each FP64 copy to 512 MiB.
  const int part = static_cast<int>(min(static_cast<int64_t>(min(io.batch, 32768)), ceil_div(int64_t{1} << 26, size)));
  const auto q = plan.scratch<double>(part * size), wide = plan.scratch<double>(part * size);
  const auto qta = plan.scratch<double>(part * size), tau = plan.scratch<double>(static_cast<int64_t>(part) * n);
  const int64_t norm_count = static_cast<int64_t>(io.batch) * kNorms;
  const auto norms = plan.scratch<double>(norm_count);
  QFormer former(plan, part, n);
  const Matrix q_matrix(q, n, size), wide_matrix(wide, n, size);

  plan.launch(kernel("clear"), elementwise(plan, norm_count), norms, norm_count);
  for (int64_t first = 0; first < io.batch; first += part) {
    const int batch = static_cast<int>(min(static_cast<int64_t>(part), io.batch - first));
    const auto a = io.a + first * size, h = io.h + first * size;
    const LaunchShape everywhere = elementwise(plan, batch * size);
    plan.launch(kernel("widen"), everywhere, h, wide, batch * size);
    plan.launch(kernel("widen"), everywhere, io.tau + first * n, tau, batch * n);
    former.form(wide, tau, q, batch);

    plan.launch(kernel("widen"), everywhere, a, wide, batch * size);
    plan.gemm({n, n, n, batch, q_matrix.transposed(), wide_matrix, {qta, n, size}, 1, 0, Compute::f64});
    plan.gemm({n, n, n, batch, q_matrix.transposed(), q_matrix, wide_matrix, 1, 0, Compute::f64});
    plan.launch(kernel("column_norms"), {.grid = {batch, ceil_div(n, 32)}, .block = {32, 8}}, a, h, qta, wide,
                norms + first * kNorms, n);
  }
  plan.launch(kernel("clear"), {.grid = 1, .block = 32}, io.residuals, 2);
  plan.launch(kernel("worst_shares"), elementwise(plan, io.batch), norms, io.residuals, io.batch, factor_bound,
              orthogonality_bound);
}
