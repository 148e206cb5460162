// Further products with the squares of split_squares.cuh.
#pragma once

#include <hone/bulk.cuh>

#include "split_squares.cuh"
#include "strips/tiles.cuh"

namespace resident {

using namespace split_squares;

struct SplitPair {
  uint32_t high, low;

  __forceinline__ SplitPair(float x, float y) : high(pack_halves(x, y)) {
    const float2 kept = unpack_halves(high);
    low = pack_halves(x - kept.x, y - kept.y);
  }
};

// Writes four 8 x 8 matrices, `stride` pieces apart. Lane 4g + t has word t of piece g of each.
__forceinline__ void store_spaced(Piece* first, int stride, Piece values) {
  store_matrices(first + lane() / 8 * stride + lane() % 8, values);
}

__forceinline__ void finish_mmas(Sums& d) { commit_mmas(), wait_for_mmas(), pin(d); }

// d += a b over 16 terms, with 22 bits.
template <Over kOver, bool kNegated = false>
__forceinline__ void start_split_mma(Sums& d, const Halves& a, uint32_t b, bool accumulate) {
  start_mma<kOver, kNegated>(d, a.low, b, accumulate);
  start_mma<kOver, kNegated>(d, a.high, b + kToLow, true);
  start_mma<kOver, kNegated>(d, a.high, b, true);
}

// d = x times the transpose of a square. They may be the same sums.
__forceinline__ void times_transpose(Sums& d, const Sums& x, const SplitSquare& square) {
  const Halves left[2] = {split_eight(x), split_eight(x + 8)};
  begin_mmas();
  start_split_mma<Over::columns>(d, left[0], place_of(square), false);
  start_split_mma<Over::columns>(d, left[1], place_of(square) + 16, true);
  finish_mmas(d);
}

}  // namespace resident
