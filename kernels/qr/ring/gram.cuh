// A panel's Gram matrix in FP64, summed while the holder offers its squares.
#pragma once

#include "ring/elimination.cuh"

namespace ring {

// The first four tiles are the first half's, in its order, and the others the second half's from the diagonal down.
constexpr int sixteen_rows_of(int tile) { return tile < 4 ? tile % 2 : 1; }
constexpr int eight_columns_of(int tile) { return tile < 4 ? tile / 2 : tile - 2; }

// Each warp sums eight rows of every square: the even ones while it widens the odd ones, and the other way round.
__forceinline__ void sum_gram(Seat seat, PanelSquares panel, int k, Tables& tables) {
  double sums[kGramTiles][4] = {}, rows[2][4];
  const auto take = [&](int square) {
    barrier_sync(kFirstSpareBarrier + square, 2 * kGroupThreads);
    return load_eight_rows<false>(seat, panel[square], seat.part);
  };
  const auto widen_rows = [&](const Halves& halves, int odd) {
#pragma unroll
    for (int i = 0; i < 4; ++i) rows[odd][i] = joined(halves, i)[odd], settle(rows[odd][i]);
  };
  const auto add_rows = [&](int odd) {
#pragma unroll
    for (int tile = 0; tile < kGramTiles; ++tile) {
      const double* left = rows[odd] + 2 * sixteen_rows_of(tile);
      mma_f64(sums[tile], left[0], left[1], rows[odd][eight_columns_of(tile)]);
    }
  };
  Halves halves = take(kLast);
  widen_rows(halves, 0);
#pragma unroll 1
  for (int square = kLast; square > k; --square) {
    const Halves next = take(square - 1);
    widen_rows(halves, 1), add_rows(0), widen_rows(next, 0), add_rows(1);
    halves = next;
  }
  widen_rows(halves, 1), add_rows(0), add_rows(1);
#pragma unroll
  for (int i = 0; i < 2 * kGramTiles; ++i) {
    tables.partial_gram[seat.part][i / 2][i % 2][seat.lane] = {sums[i / 2][i % 2 * 2], sums[i / 2][i % 2 * 2 + 1]};
  }
  meet_factorers();
}

// This warp's half of P'P. The second has zeros for its top rows.
__forceinline__ HalfSquare gather_gram(Seat seat, const Tables& tables) {
  HalfSquare x = {};
  const auto gather = [&](double(&sums)[4], int tile) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      sums[i] = pairwise<kGroupWarps>([&](int warp) {
        const Vector<double, 2> pair = tables.partial_gram[warp][tile][i / 2][seat.lane];
        return pair[i % 2];
      });
    }
  };
  gather(x.tiles[0][0], 4 * seat.half()), gather(x.tiles[1][0], 2 + 3 * seat.half());
  if (seat.half() == 0) gather(x.tiles[0][1], 1), gather(x.tiles[1][1], 3);
  return x;
}

// The diagonal of P'P, at this lane's spot.
__forceinline__ float gather_squares(Seat seat, const Tables& tables) {
  const int eight = seat.lane >> 3, g = seat.lane & 7, tile = min(2 * eight, eight + 2);
  return static_cast<float>(pairwise<kGroupWarps>(
      [&](int warp) { return tables.partial_gram[warp][tile][eight & 1][4 * g + (g >> 1)][g & 1]; }));
}

}  // namespace ring
