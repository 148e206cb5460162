// Measures and scales the columns of a strip in registers. Scaling a column changes only that column of R.
//
// A lane holds parts of four columns, and keeps the figures of one: its own, the column with the lane's number.
#pragma once

#include <hone/math.cuh>

#include "strips/tiles.cuh"

template <int kSlots, typename Visit>
__forceinline__ void for_each_entry(RegisterTile (&strip)[kSlots], Visit visit) {
#pragma unroll
  for (int i = 0; i < 16 * kSlots; ++i) visit(strip[i / 16].at(i / 4 % 4, i % 4), i % 4);
}

// Calls visit(entry, value) with the value that its column's lane gave as `own`.
template <int kSlots, typename Visit>
__forceinline__ void for_each_entry_with(RegisterTile (&strip)[kSlots], float own, Visit visit) {
  float values[4];
#pragma unroll
  for (int c = 0; c < 4; ++c) values[c] = __shfl_sync(kFullWarp, own, c, 4);
  for_each_entry(strip, [&](float& x, int c) { visit(x, values[c]); });
}

// From four columns in each lane to its own, combined over the warp's rows.
template <typename Op = Sum>
__forceinline__ float own_column(const float (&values)[4], Op op = {}) {
  float result = 0;
#pragma unroll
  for (int c = 0; c < 4; ++c) {
    const float total = warp_reduce<4>(values[c], op);
    if (lane() % 4 == c) result = total;
  }
  return result;
}

// The sum of the squares of this lane's column, over the warp's rows.
template <int kSlots>
__forceinline__ float own_squares(RegisterTile (&strip)[kSlots]) {
  float squares[4];
#pragma unroll
  for (int c = 0; c < 4; ++c) {
    const auto entry = [&](int i) { return strip[i / 4].at(i % 4, c); };
    squares[c] = pairwise_dot<4 * kSlots>(entry, entry);
  }
  return own_column(squares);
}

struct ColumnSizes {
  float unscale;  // of this lane's column
  float squares;  // of this lane's column, as scaled

  // Only in the board tier:
  float norm1;   // the largest in the strip, or less where that overflows
  float norm2;   // the largest in the strip. It is infinite if an entry is not finite
  float peaked;  // the same, of the columns that have their weight in few rows
};

// Scales each column so that its largest entry is about 32. No later value then leaves the range of FP16.
template <typename Team>
__forceinline__ ColumnSizes scale_columns(RegisterTile (&strip)[Team::kSlots], ColumnReducer<Team::kWarps>& reducer,
                                          int n) {
  float largest[4] = {}, sums[4] = {};
  for_each_entry(strip, [&](float x, int c) { largest[c] = fmaxf(largest[c], fabsf(x)); });
  const PowerOfTwo own = normalizer<5>(reducer.template reduce<Team>(0, {own_column(largest, Max()), 0}, Max()).x);
  for_each_entry_with(strip, own.scale, [](float& x, float scale) { x *= scale; });

  if (kStrict) {  // which chooses no precision
    const float squares = reducer.template reduce<Team>(1, {own_squares(strip), 0}).x;
    return {.unscale = own.unscale, .squares = squares};
  }
  for_each_entry(strip, [&](float x, int c) { sums[c] += fabsf(x); });
  const float2 total = reducer.template reduce<Team>(1, {own_column(sums), own_squares(strip)});
  const float norm2 = total.y < INFINITY ? sqrtf(total.y) * own.unscale : INFINITY;  // a maximum would drop a NaN
  const bool peaked = total.x * total.x < 0.25f * n * total.y;  // normal entries reach 0.64, and equal ones 1
  return {own.unscale, total.y, warp_reduce(fminf(total.x * own.unscale, FLT_MAX), Max()), warp_reduce(norm2, Max()),
          warp_reduce(peaked ? norm2 : 0, Max())};
}

// Scales on, until each column's norm is about 2^13 and so at the top of that range. A column with one large entry has
// weights far under its norm, and their low halves would underflow.
template <int kSlots>
__forceinline__ void fill_range(RegisterTile (&strip)[kSlots], ColumnSizes& sizes) {
  const PowerOfTwo own = normalizer<13>(fmaxf(sqrtf(sizes.squares), 32));
  for_each_entry_with(strip, own.scale, [](float& x, float scale) { x *= scale; });
  sizes.unscale *= own.unscale;
  sizes.squares *= own.scale * own.scale;
}
