// The slow path, for a matrix with an ill-conditioned panel: Householder in FP64, a column at a time. A warp owns whole
// columns, and a lane every 32nd row of them.
#pragma once

#include <hone/math.cuh>
#include <hone/reduce.cuh>

#include "duo/board.cuh"

constexpr int kRowsOfLane = (kN + 31) / 32;

// Calls visit(i, row) for this lane's rows.
template <typename Visit>
__forceinline__ void for_rows(Visit visit) {
#pragma unroll
  for (int i = 0; i < kRowsOfLane; ++i) {
    if (32 * i + lane() < kN) visit(i, 32 * i + lane());
  }
}

// Gives both blocks the reflector of column j, and writes that column's outputs.
__forceinline__ void make_reflector(int j, float* h, float* taus) {
  Columns& memory = shared().columns;
  const double* column = memory.own[j / 2];
  double below = 0;
  for_rows([&](int, int row) { below += row > j ? column[row] * column[row] : 0; });
  below = warp_reduce(below);
  const bool spent = below < 1e-200;  // far under the smallest float's square
  const double alpha = column[j], squares = fma(alpha, alpha, below), root = copysign(reciprocal_root(squares), alpha);
  const double beta = spent ? alpha : -squares * root, shrink = spent ? 0 : reciprocal(alpha - beta);
  const auto publish = [&](int i, double value) {
    for (int rank = 0; rank < 2; ++rank) *in_peer(&memory.reflectors[j % 2][i], rank) = value;
  };
  if (lane() == 0) publish(kN, spent ? 0 : fma(alpha, root, 1));

  double rounded_squares = 0;
  for_rows([&](int, int row) {
    const double v = row > j ? column[row] * shrink : row == j, rounded = static_cast<float>(v);
    publish(row, v);
    rounded_squares += rounded * rounded;
    h[row * kN + j] = static_cast<float>(row > j ? v : row == j ? beta : column[row]);
  });
  rounded_squares = warp_reduce(rounded_squares);
  if (lane() == 0) taus[j] = spent ? 0 : static_cast<float>(2 * reciprocal(rounded_squares));
}

// By both blocks, once they have met.
__forceinline__ void factor_plainly(const float* a, float* h, float* taus, int rank, int warp) {
  Columns& memory = shared().columns;
  const int own = 2 * warp + rank;
  int next = own;  // this warp's first column that is not finished
  for (int k = own; k < kN; k += 2 * kWarps) for_rows([&](int, int row) { memory.own[k / 2][row] = a[row * kN + k]; });
#pragma unroll 1
  for (int j = 0; j < kN; ++j) {
    __syncwarp();
    if (j == next) make_reflector(j, h, taus), next += 2 * kWarps;
    cluster_sync();
    const double* v = memory.reflectors[j % 2];
#pragma unroll 1
    for (int k = next; k < kN; k += 2 * kWarps) {
      double* column = memory.own[k / 2];
      double product = 0;
      for_rows([&](int, int row) { product += v[row] * column[row]; });
      const double weight = v[kN] * warp_reduce(product);
      for_rows([&](int, int row) { column[row] -= weight * v[row]; });
    }
  }
}
