// Writes what nothing but the output needs of a solved panel: its square of R, and its reflectors.
#pragma once

#include <hone/math.cuh>

#include "duo/board.cuh"

// By one warp. The top square of V is L, and the rest is P inverse(U). Each tau is fitted to its v as that was rounded.
__forceinline__ void write_panel(int strip, int half, const Notes& notes, float* h, float* tau) {
  HONE_PHASE("write");
  const Places places;
  const int panel = 2 * strip + half, below = kTiles - 1 - panel, row = lane() / 4, column = lane() % 4 * 2;
  SharedTile* tiles = shared().board.posted + tiles_before(strip);
  float* out = h + row * kN + panel * kSide + column;
  shared().signals[strip].solved[half].wait(0);

  // Entry (i, j) of L under the diagonal, and from there up of inverse(U).
  const auto factor = [&](int i, int j) {
    const Line& line = notes.pivots[j];
    const double entry = times_sign(line[(i - j) & (kSide - 1)], i - j);
    return (i == j ? 1 : entry) * reciprocal(line[0] + copysign(notes.r[j][j], line[0]));
  };
  Pair squares = {};
  const auto rounded = [&](double entry, int e) {
    const float v = static_cast<float>(entry);
    squares[e] = fma(double{v}, double{v}, squares[e]);
    return v;
  };

  const double pivot = notes.pivots[row][0];
  const bool is_last = panel * kSide + row == kN - 1;  // that column needs no reflector
  Pair u_inverse;
#pragma unroll
  for (int e = 0; e < 2; ++e) {
    const double l = factor(row, column + e), u = factor(column + e, row);
    const double r = is_last ? pivot : times_sign(notes.r[row][column + e], ~__double2hiint(pivot));
    const float v = rounded(row > column + e ? l : 0, e);
    out[panel * kSide * kN + e] = row > column + e ? v : static_cast<float>(r);
    u_inverse[e] = column + e > row ? 0 : u;
  }

  const Pair weights = shared().board.solutions[strip].weights.own(places);
#pragma unroll 1
  for (int tile = 0; tile < below; tile += 2) {
    const auto rows = [&](int which) {
      return stacked(tiles[tile].halves[which].transposed(places), tiles[tile + 1].halves[which].transposed(places));
    };
    Tile64 p = rows(half), v = {};
    if (half == 1) p.add_product(rows(0), weights);
    v.add_product(p, u_inverse);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (tile + i == below) break;
      store<2>(out + (kTiles - 1 - tile - i) * kSide * kN, {rounded(v.at[2 * i], 0), rounded(v.at[2 * i + 1], 1)});
    }
  }

  // Even rows sum the first of their two columns, and odd rows the second.
  double sum = (row % 2 ? squares[1] : squares[0]) + __shfl_xor_sync(kFullWarp, row % 2 ? squares[0] : squares[1], 4);
  sum += __shfl_xor_sync(kFullWarp, sum, 8);
  sum += __shfl_xor_sync(kFullWarp, sum, 16);
  const int j = panel * kSide + column + row;
  if (row < 2) tau[j] = j == kN - 1 ? 0 : static_cast<float>(reciprocal(fma(sum, 0.5, 0.5)));
}
