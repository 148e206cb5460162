// Measures whether a strip's two panels were fit to be factored from their Gram matrices.
//
// Entry (i, j) of P'P errs by FP64's rounding of size(i) size(j). In the first panel a column's size is its norm. The
// second panel's P'P is worked out from the columns as posted, so there the size also has the multiples W of the first
// panel's columns. The reflectors are orthogonal but for that error, taken between inverse(R)' and inverse(R).
#pragma once

#include <hone/reduce.cuh>

#include "duo/board.cuh"

// The largest 2-norm of a column of inverse(R), with its rows times those sizes. At this limit the error is about
// 2^-29, and it would reach FP32's only if all 64 terms of a sum were as large as they can be and erred alike.
constexpr double kMostGrowth = 4096;

__forceinline__ bool is_safe(int strip, Desk& desk, const Places& places) {
  HONE_PHASE("guard");
  const int column = lane() / 4, left = lane() % 4 * 2;
  Solutions& solutions = shared().board.solutions[strip];
  const Pair weights = solutions.weights.own(places);
  Pair squared_sizes[2] = {};
  double later = 0;  // this lane's part of the squared size of `column` in the second panel
#pragma unroll
  for (int seat = 0; seat < kSeats; ++seat) {
    Square& gram = desk.products[0][seat].halves[0];
    for (int e = 0; e < 2; ++e) squared_sizes[0][e] += gram.at(place_of(left + e, left + e));
  }
  if (lane() % 4 < kSeats) later = desk.products[1][lane() % 4].halves[1].at(place_of(column, column));
  for (int e = 0; e < 2; ++e) later += weights[e] * weights[e] * squared_sizes[0][e];
  later = warp_reduce<4>(later);
  for (int e = 0; e < 2; ++e) squared_sizes[1][e] = __shfl_sync(kFullWarp, later, 4 * (left + e));

  bool safe = true;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const Pair inverse = load<2>(&solutions.of[half].r_inverse[column][left]);
    const Pair& sizes = squared_sizes[half];
    const double growth = warp_reduce<4>(inverse[0] * inverse[0] * sizes[0] + inverse[1] * inverse[1] * sizes[1]);

    // The last column needs no reflector, so it may be as near to the others as it likes. A breakdown's NaN fails.
    safe &= (2 * strip + half) * kSide + column == kN - 1 || growth <= kMostGrowth * kMostGrowth;
  }
  return __all_sync(kFullWarp, safe);
}
