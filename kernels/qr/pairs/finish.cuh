// The second pass over a panel P, after the elimination: S R is Householder's R, L is the top square of V, the rest of
// V is P inverse(U), and T = -U inverse(S R) inverse(L').
#pragma once

#include <hone/mma.cuh>

#include "pairs/results.cuh"

// An upper triangular matrix, as the right operand of a product with a DoubleTile.
struct Triangle {
  Vector<double, 2> values[4][4];  // [block of columns][block of rows]

  // A multiple of the transpose of a square's lower part.
  __forceinline__ Triangle(int square, double multiple = 1) {
    const int column = lane() / 4, row = DoubleTile::column(0, 0);
    const double* own = held_shared(factoring().factors.row(square, 0, column) + row);
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int b = i / 4, k = i % 4;
      if (k > b) continue;
      const Vector<double, 2> pair = load<2>(own + 8 * b * Factors::kStride + 8 * k);
#pragma unroll
      for (int e = 0; e < 2; ++e) values[b][k][e] = k < b || row + e <= column ? pair[e] * multiple : 0;
    }
  }

  // Adds what one half of the left operand's columns gives. After the first, the product's first half is complete.
  __forceinline__ void multiply(DoubleTile& product, const DoubleTile& left, int half) const {
#pragma unroll
    for (int i = 16 * half; i < 16 * half + 16; ++i) {
      const int k = i / 8, e = i / 4 % 2, b = i % 4;
      if (k <= b) mma_f64(product.values[b], left.values[k][e], left.values[k][2 + e], values[b][k][e]);
    }
  }
};

// Tile `part` of R or U. What it has under the diagonal is to be replaced.
__forceinline__ DoubleTile tile_of_factor(int square, int part) {
  const int row = part * kTileRows + DoubleTile::row(0);
  const double* own = held_shared(factoring().factors.row(square, 0, row) + DoubleTile::column(0, 0));
  const double* diagonals = factoring().factors.diagonals[square];
  const double diagonal[2] = {diagonals[row], diagonals[row + 8]};
  DoubleTile tile;
  tile.each(part, [&](double& x, int b, int i, int below) {
    const double entry = load<2>(own + i / 2 * 8 * Factors::kStride + 8 * b)[i % 2];
    x = b % 2 == i / 2 && below == 0 ? diagonal[i / 2] : entry;
  });
  return tile;
}

__forceinline__ FloatTile tile_of_t(int part) {
  DoubleTile t = tile_of_factor(kOfU, part);
  t.each(part, [](double& x, int, int, int below) { x = below > 0 ? 0 : x * (kUnswamp * kUnswamp); });
#pragma unroll 1
  for (int square = 0; square < 2; ++square) {
    DoubleTile product = {};
    const Triangle inverse(square);
    inverse.multiply(product, t, 1);
    if (part == 0) inverse.multiply(product, t, 0);
    t = product;
  }
  return t.as<float>();
}

// S R, with L under its diagonal. S has the signs of U's diagonal, reversed.
__forceinline__ FloatTile tile_of_top(int part) {
  Factors& f = factoring().factors;
  const int row = part * kTileRows + DoubleTile::row(0);
  const double* l = held_shared(f.row(kOfL, 0, DoubleTile::column(0, 0)) + row);
  const double sign[2] = {copysign(1.0, -f.diagonals[kOfU][row]), copysign(1.0, -f.diagonals[kOfU][row + 8])};
  DoubleTile top = tile_of_factor(kOfR, part);
  top.each(part, [&](double& x, int b, int i, int below) {
    const double of_l = l[Factors::slot(8 * b + i % 2) * Factors::kStride + i / 2 * 8];
    x = below > 0 ? of_l : x * sign[i / 2];
  });
  return top.as<float>();
}

// By one warp.
__forceinline__ void leave_tau(const Panel& panel) {
  const int j = lane();
  const double tau = fabs(factoring().factors.diagonals[kOfU][j]) * (factoring().factors.row(kOfR, 0, j)[j] * kUnswamp);
  factoring().tau[j] = panel.is_last() && j == kWidth - 1 ? 0 : static_cast<float>(tau);
}

// The tiles go round the warps. Those with other work join later: four take part in the first round, and six in the
// second.
__forceinline__ void form_v(const Panel& panel, int own_warp) {
  int warps = own_warp < 4 ? 4 : own_warp < 6 ? 6 : kWorkerWarps;  // in this round
  int first = panel.below() + (own_warp + (own_warp < 4 ? 0 : own_warp < 6 ? 4 : 4 + 6)) * kTileRows;
  if (first >= kBlockRows) return;
  FloatPlace floats(panel.columns, first);
  PackedPlace packed(panel.spare.v, first);
  const Triangle u_inverse(kOfL, -kUnswamp);
#pragma unroll 1
  while (first < kBlockRows) {
    const DoubleTile p = floats.read().as<double>();
    DoubleTile v = {};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      u_inverse.multiply(v, p, half);
      floats.write(v.as<float>(), half), packed.write(v.as<float>(), half);
    }
    const int rows = warps * kTileRows;
    first += rows, floats.move_down(rows), packed.move_down(rows);
    warps = min(warps + 2, kWorkerWarps);
  }
}

// The first warpgroup starts on V, while the second makes T and the top square.
__forceinline__ void finish_by_gram(const Panel& panel, int own_warp) {
  const int part = own_warp % 2, job = own_warp / 2;
  if (job == 3 && !panel.is_last()) {
    HONE_PHASE("t");
    PackedPlace(shared().t, part * kTileRows).write(tile_of_t(part));
  }
  if (job == 2 && has_top(panel.index)) {
    HONE_PHASE("top");
    leave_top(panel, part, tile_of_top(part));
    if (part == 1) leave_tau(panel);
  }
  HONE_PHASE("form V");
  form_v(panel, own_warp);
}
