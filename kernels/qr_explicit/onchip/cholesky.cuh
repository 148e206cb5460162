// One warp turns the Gram matrix into R and its inverse X, in FP64, and measures whether they can be trusted.
#pragma once

#include <hone/math.cuh>
#include <hone/reduce.cuh>

#include "onchip/tiles.cuh"

namespace onchip {

// The limit on the sum of X's squares, for columns of norm 1. It keeps the condition number c near 256 or under. Q errs
// by c^2 roundings of FP64, and by c^3 at worst, since the squares on the diagonal are inverted. The pivots that decide
// the signs err by c roundings of FP32.
constexpr float kMostGrowth = 1 << 16;

// first += p q', and second += r q'.
__forceinline__ void add_products(Square& first, Square& second, const Square& p, const Square& r, const Square& q) {
  double sums[4] = {first[0], first[1], second[0], second[1]};
  mma_f64(sums, p[0], r[0], q[0]);
  mma_f64(sums, p[1], r[1], q[1]);
  first = {sums[0], sums[1]}, second = {sums[2], sums[3]};
}

// The entry [g][g].
__forceinline__ double diagonal_entry(const Square& x) {
  const int g = own_lane() / 4;
  return __shfl_sync(kFullWarp, g % 2 ? x[1] : x[0], 4 * g + g / 2);
}

// Turns a symmetric square into its factor R, on and above the diagonal, and returns the inverse of R'.
__forceinline__ Square factor_square(Square& x) {
  const int g = own_lane() / 4, t = own_lane() % 4;
#pragma unroll 1
  for (int j = 0; j < 7; ++j) {  // the columns that are done keep the inverse of the multipliers' triangle
    const double own = j % 2 ? x[1] : x[0];
    const double pivot = __shfl_sync(kFullWarp, own, 4 * j + j / 2), left = __shfl_sync(kFullWarp, own, 4 * g + j / 2);
    const double multiplier = (g > j ? left : 0) * reciprocal(pivot);
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      const double above = __shfl_sync(kFullWarp, x[e], 4 * j + t);
      const bool is_done = 2 * t + e == j && g > j;
      x[e] = fma(-multiplier, is_done ? 1 : above, is_done ? 0 : x[e]);
    }
  }
  const double scale = reciprocal_root(diagonal_entry(x));
  Square inverse;
#pragma unroll
  for (int e = 0; e < 2; ++e) {
    x[e] *= scale;
    inverse[e] = 2 * t + e < g ? x[e] : 2 * t + e == g ? scale : 0;
  }
  return inverse;
}

// Makes R and X of the lower triangle of `table`, and calls publish() after each eight rows of R.
// Returns whether the matrix is well conditioned: a NaN, or a pivot that is not positive, gives false.
//
// Under the Gram matrix stands an identity, which the same column operations turn into X. Its rows take the places of
// the rows that are done. Columns beyond n get a norm of 1.
template <typename Publish>
__forceinline__ bool factor_gram(Square (&table)[kSide][kSide], int n, Factor& r, Triangle& x, Publish publish) {
  const int g = own_lane() / 4, t = own_lane() % 4;
  const Square identity = {2 * t == g ? 1.0 : 0.0, 2 * t + 1 == g ? 1.0 : 0.0};
  double column_squares[kSide];  // of A's column 8i + g
#pragma unroll
  for (int i = 0; i < kSide; ++i) {
    if (8 * i + g >= n) table[i][i] = identity;
    column_squares[i] = diagonal_entry(table[i][i]);
  }

  Square panels[kSide][kSide] = {};
#pragma unroll
  for (int k = 0; k < kSide; ++k) {
    Square corner = table[k][k];
    auto& panel = panels[k];
    const Square inverse = factor_square(corner);
#pragma unroll
    for (int j = k; j < kSide; ++j) table[k][j] = j == k ? identity : Square{};
    add_products(panel[2], panel[3], table[2][k], table[3][k], inverse);
    add_products(panel[0], panel[1], table[0][k], table[1][k], inverse);
#pragma unroll
    for (int j = k + 1; j < kSide; ++j) {
      const Square negated = {-panel[j][0], -panel[j][1]};
      add_products(table[0][j], table[1][j], panel[0], panel[1], negated);
      add_products(table[2][j], table[3][j], panel[2], panel[3], negated);
    }
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      r.squares[square_index(k, k)][2 * t + e][g] = static_cast<float>(corner[e]);
#pragma unroll
      for (int i = k + 1; i < kSide; ++i) r.squares[square_index(i, k)][g][2 * t + e] = static_cast<float>(panel[i][e]);
    }
    publish();
  }

  double growth = 0;
#pragma unroll
  for (int i = 0; i < kSide; ++i) {
    double row_squares = 0;
#pragma unroll
    for (int k = i; k < kSide; ++k) {
#pragma unroll
      for (int e = 0; e < 2; ++e) {
        x.inverse_entry(square_index(k, i), g, 2 * t + e) = panels[k][i][e];
        row_squares = fma(panels[k][i][e], panels[k][i][e], row_squares);
      }
    }
    growth = fma(row_squares, column_squares[i], growth);
  }
  return warp_reduce(static_cast<float>(growth)) <= kMostGrowth;
}

}  // namespace onchip
