// Takes a strip from the input to registers and from shared memory to the output, and keeps track of its columns'
// sizes. Scaling a column changes only that column of R.
#pragma once

#include <hone/approximate.cuh>
#include <hone/math.cuh>

#include "pairs/layout.cuh"
#include "reflector.cuh"

// By [half of the strip][column]. The parts are by warpgroup, and the other block reads them too.
struct ColumnSizes {
  float2 first_parts[2][2][kWidth];  // a unit, and the sum of the squares in that unit
  float last_parts[2][2][kWidth];    // the sum of the squares after the reflectors
  float squares[2][kWidth];          // before them, as scaled
  alignas(16) float unscale[2][kWidth];
  alignas(16) float gain[2][kWidth];  // the multiple of itself that gives a column back its norm
};

// A warp starts the copy of a tile of the half that begins at `top`.
template <typename Team>
__forceinline__ void request_tile(Bay<Team>& bay, int tile, const float* top) {
  const int row = lane() / 8, column = lane() % 8 * 4;
  const float* from = top + (Team::first_row(tile) + row) * Team::kSize + column;
#pragma unroll
  for (int i = 0; i < kTileRows; i += 4) copy_async(&bay.tile(tile).at(row + i, column), from + i * Team::kSize);
}

// The sum of the squares of this lane's column, over the warpgroup's rows.
template <typename Team>
__forceinline__ float sum_squares(Strip<Team>& strip, int half) {
  const auto entry = [&](int i) { return strip.at(half, i); };
  return warp_reduce<4>(pairwise_dot<4 * Team::kTiles>(entry, entry));
}

template <typename Team>
__forceinline__ void scale_column(Strip<Team>& strip, int half, float scale) {
#pragma unroll
  for (int i = 0; i < 4 * Team::kTiles; ++i) strip.at(half, i) *= scale;
}

// Reads a half, and measures the warpgroup's rows of each column in a unit of their own, a power of two. Returns that
// unit, and the scale that takes the registers to it.
template <typename Team>
__forceinline__ PowerOfTwo read_half(Strip<Team>& strip, int half, Bay<Team>& bay, ColumnSizes& sizes) {
#pragma unroll
  for (int i = 0; i < 4 * Team::kTiles; ++i) strip.at(half, i) = strip.place(bay, i);
  float squares = sum_squares(strip, half);
  PowerOfTwo own;
  if (__builtin_expect(__all_sync(kFullWarp, squares >= 0x1p-80f && squares <= 0x1p100f), true)) {
    own = normalizer<5>(squares * quick_inverse_root(squares));
    squares *= own.scale * own.scale;
  } else {  // the squares may have left FP32's range
    const auto size = [&](int i) { return fabsf(strip.at(half, i)); };
    own = normalizer<5>(warp_reduce<4>(pairwise<4 * Team::kTiles>(size, Max()), Max()));
    scale_column(strip, half, own.scale);
    own.scale = 1;
    squares = sum_squares(strip, half);
  }
  if (lane() % 4 == 0) sizes.first_parts[warp() / 4][half][strip.column()] = {own.unscale, squares};
  return own;
}

// Once the pair has met, scales each column to a norm of about 2^13, at the top of FP16's range. `own` is from
// read_half(). Tells whether this lane's column is other than zero.
template <typename Team>
__forceinline__ bool scale_half(Strip<Team>& strip, int half, PowerOfTwo own, ColumnSizes& sizes) {
  float2 parts[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) parts[i] = Team::in_block(sizes, i / 2).first_parts[i % 2][half][strip.column()];
  const PowerOfTwo common = normalizer(pairwise<4>([&](int i) { return parts[i].x; }, Max()));
  const float squares = pairwise<4>([&](int i) {
    const float ratio = parts[i].x * common.scale;
    return parts[i].y * ratio * ratio;
  });
  const PowerOfTwo rest = normalizer<13>(fmaxf(squares * quick_inverse_root(squares), 32));
  scale_column(strip, half, own.unscale * common.scale * rest.scale * own.scale);
  if (warp() < 4 && lane() % 4 == 0) {
    sizes.squares[half][strip.column()] = squares * rest.scale * rest.scale;
    sizes.unscale[half][strip.column()] = common.unscale * rest.unscale;
  }
  return squares != 0;
}

// Measures the first half in registers, which is `half` of the strip, and moves it to a bay. The second moves up.
template <typename Team>
__forceinline__ void spill_half(Strip<Team>& strip, int half, Bay<Team>& bay, ColumnSizes& sizes) {
  const float squares = sum_squares(strip, 0);
  if (lane() % 4 == 0) sizes.last_parts[warp() / 4][half][strip.column()] = squares;
  __syncthreads();  // the last products and copies have read the bay
#pragma unroll
  for (int i = 0; i < 4 * Team::kTiles; ++i) {
    strip.place(bay, i) = strip.at(0, i);
    strip.at(0, i) = strip.at(1, i), strip.at(1, i) = 0;
  }
  __syncthreads();
}

// By one warp, once both blocks are past spill_half().
template <typename Team>
__forceinline__ void find_gains(int half, ColumnSizes& sizes) {
  const float after = pairwise<4>([&](int i) { return Team::in_block(sizes, i / 2).last_parts[i % 2][half][lane()]; });
  sizes.gain[half][lane()] = gain_to_restore(sizes.squares[half][lane()], after);
}

// Writes tiles of a half to the output. R gets its columns' norm and scale back, and V has none.
template <typename Team>
class HalfWriter {
 public:
  __forceinline__ HalfWriter(float* h, StripPlace<Team> place, int half, Bay<Team>& bay, const ColumnSizes& sizes)
      : bay_(bay),
        top_(place.top(h, half)),
        first_column_((2 * place.index + half) * kWidth),
        gain_(load<4>(&sizes.gain[half][column()])),
        unscale_(load<4>(&sizes.unscale[half][column()])) {}

  __forceinline__ void write(int tile) const {
    const int first_row = Team::first_row(tile) + lane() / 8;
    Vector<float, 4> entries[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) entries[i] = load<4>(&bay_.tile(tile).at(lane() / 8 + 4 * i, column()));
    if (first_row < first_column_ + kWidth) {
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        float& x = entries[i / 4][i % 4];
        if (first_row + i / 4 * 4 <= first_column_ + column() + i % 4) x = fmaf(x, gain_[i % 4], x) * unscale_[i % 4];
      }
    }
    float* to = top_ + first_row * Team::kSize + column();
#pragma unroll
    for (int i = 0; i < 4; ++i) store_once(to + 4 * i * Team::kSize, entries[i]);
  }

 private:
  static __forceinline__ int column() { return lane() % 8 * 4; }

  Bay<Team>& bay_;
  float* top_;
  int first_column_;
  Vector<float, 4> gain_, unscale_;
};
