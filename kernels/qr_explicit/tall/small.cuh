// Matrices too small to fill a tile's worth of work: Householder's QR in FP64, by one warp in shared memory.
#pragma once

#include <hone/memory.cuh>

namespace tall {

constexpr int kMostSmallEntries = 2048, kSmallWarps = 2;
constexpr double kNegligibleSquare = 1e-200;  // far under the square of any float, and far above underflow

// A lane has one of up to 32 columns, and every `phases`th row of it.
struct SmallMatrix {
  double* entries;
  int m, n;
  int width, phases, column, phase;

  SmallMatrix(double* shared, int rows, int columns)
      : entries(shared),
        m(rows),
        n(columns),
        width(ceil_pow2(n)),
        phases(32 / width),
        column(threadIdx.x % width),
        phase(threadIdx.x % 32 / width) {}

  double& at(int i, int j) const { return entries[i * n + j]; }

  // The product of this lane's column with column j, below row j.
  double product_below(int j) const {
    double sum = 0;
    for (int i = j + 1 + phase; i < m && column < n; i += phases) sum += at(i, j) * at(i, column);
    for (int distance = width; distance < 32; distance *= 2) sum += __shfl_xor_sync(kFullWarp, sum, distance);
    return sum;
  }

  // Takes `weight` times column j from each column on its right, below row j, and puts `top` into row j.
  void update(int j, double weight, double top) const {
    __syncwarp();
    if (column > j && column < n) {
      for (int i = j + 1 + phase; i < m; i += phases) at(i, column) -= weight * at(i, j);
    }
    if (column >= j && column < n && phase == 0) at(j, column) = top;
    __syncwarp();
  }
};

template <bool kWithQ>
__global__ void __launch_bounds__(32 * kSmallWarps)
    factor_small(const float* a, float* qt, float* rt, int batch, int m, int n) {
  const int lane = threadIdx.x % 32, size = m * n;
  const int64_t matrix = grid_thread() / 32;
  if (matrix >= batch) return;
  const SmallMatrix x(dynamic_shared<double>() + threadIdx.x / 32 * size, m, n);
  for (int i = lane; i < size; i += 32) x.entries[i] = a[matrix * size + i];
  __syncwarp();

  // Reflector j is I - tau v v', where v is 1 and then `shrink` times what is left in the column. Lane j keeps both.
  double own_tau = 0, own_shrink = 0;
  for (int j = 0; j < n; ++j) {
    const double product = x.product_below(j), below = __shfl_sync(kFullWarp, product, j);
    const double alpha = x.at(j, j), top = x.at(j, min(x.column, n - 1));
    const bool is_spent = below < kNegligibleSquare;
    const double beta = is_spent ? alpha : -copysign(sqrt(alpha * alpha + below), alpha);
    const double tau = is_spent ? 0 : (beta - alpha) / beta, shrink = is_spent ? 0 : 1 / (alpha - beta);
    const double weight = tau * (top + shrink * product), entry = x.column == j ? beta : top - weight;
    x.update(j, weight * shrink, entry);
    if (lane < n) rt[(matrix * n + lane) * n + j] = lane < j ? 0 : entry;
    if (lane == j) own_tau = tau, own_shrink = shrink;
  }
  if constexpr (kWithQ) {
    for (int j = n - 1; j >= 0; --j) {  // Q grows in place, from its last column
      const double tau = __shfl_sync(kFullWarp, own_tau, j), shrink = __shfl_sync(kFullWarp, own_shrink, j);
      const double weight = tau * shrink * x.product_below(j);
      x.update(j, weight * shrink, x.column == j ? 1 - tau : -weight);
      for (int i = j + 1 + lane; i < m; i += 32) x.at(i, j) *= -tau * shrink;
      __syncwarp();
    }
    for (int i = lane; i < size; i += 32) qt[matrix * size + i] = x.at(i % m, i / m);
  }
}

}  // namespace tall
