// Blocks of 16 x 16 in a warp's registers, and their products with 22 bits.
#pragma once

#include "wide/layout.cuh"

struct Patch {
  float sums[2][4];
  __forceinline__ float& operator()(int row, int column) {
    return sums[in_patch(row, column) / 4][in_patch(row, column) % 4];
  }
  __forceinline__ Halves split() const { return split_halves(sums[0], sums[1]); }
};

// A patch of f(row, column), for the two rows and four columns of this lane.
template <typename F>
__forceinline__ Patch make_patch(F f) {
  Patch patch;
#pragma unroll
  for (int i = 0; i < 8; ++i) patch(i / 4, i % 4) = f(i / 4, i % 4);
  return patch;
}

// How far to the right of its block's diagonal an entry of a patch is.
__forceinline__ int off_diagonal(int row, int column) { return 4 * lane_t() + column - 2 * lane_g() - row; }

template <bool kTransposed = false>
__forceinline__ Halves load_block(const Block& block) {
  const int quarter = lane_id() / 8, source = kTransposed ? quarter % 2 * 2 + quarter / 2 : quarter;
  return {load_matrices<kTransposed>(&block.words[0][source][lane_id() % 8 * 4]),
          load_matrices<kTransposed>(&block.words[1][source][lane_id() % 8 * 4])};
}

__forceinline__ void store_block(Block& block, const Halves& halves) {
  store_matrices(&block.words[0][lane_id() / 8][lane_id() % 8 * 4], halves.high);
  store_matrices(&block.words[1][lane_id() / 8][lane_id() % 8 * 4], halves.low);
}

__forceinline__ void store_block(HalfTile& high, HalfTile& low, int row, int column, const Halves& halves) {
  const int tile_row = 16 * row + lane_id() % 16, pair = 8 * column + lane_id() / 16 * 4;
  store_matrices(pair_at(high, tile_row, pair), halves.high);
  store_matrices(pair_at(low, tile_row, pair), halves.low);
}

__forceinline__ Patch joined(const Halves& halves) {
  Patch patch;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float2 high = unpack_halves(halves.high[i]), low = unpack_halves(halves.low[i]);
    patch.sums[i / 2][i % 2 * 2] = high.x + low.x;
    patch.sums[i / 2][i % 2 * 2 + 1] = high.y + low.y;
  }
  return patch;
}

// d += a b'
__forceinline__ void add_product(Patch& d, const Halves& a, const Halves& b) {
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    mma_f16(d.sums[i], a.low, b.high[i], b.high[i + 2]);
    mma_f16(d.sums[i], a.high, b.low[i], b.low[i + 2]);
    mma_f16(d.sums[i], a.high, b.high[i], b.high[i + 2]);
  }
}

__forceinline__ Patch times_transposed(const Halves& a, const Halves& b) {
  Patch product = {};
  add_product(product, a, b);
  return product;
}

__forceinline__ Patch minus(Patch a, Patch b) {
  return make_patch([&](int r, int c) { return a(r, c) - b(r, c); });
}
