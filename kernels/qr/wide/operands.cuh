// Tiles of 64 x 64 in a warpgroup's registers: where a thread's sums belong, and their products in FP16.
#pragma once

#include "wide/layout.cuh"

using Sums = float[32];
using HalfOperand = Fragments<Fp16, kWidth>;
constexpr int kOwnTiles = kPanels / 2;

// A thread's place in the tiles. It has two neighbouring columns, and i % 4 / 2 tells which of them sum i is in.
struct Place {
  unsigned thread = threadIdx.x;

  __forceinline__ int lane_id() const { return thread % 32; }
  __forceinline__ int lane_g() const { return thread % 32 / 4; }
  __forceinline__ int lane_t() const { return thread % 4; }
  __forceinline__ int warp_in_group() const { return thread / 32 % 4; }
  __forceinline__ int own_column() const { return thread % 128 / 4 * 2; }
  __forceinline__ int panel_row(int i) const { return 4 * lane_t() + (i / 8 * 16 + i % 2 * 2 + i / 4 % 2); }

  __forceinline__ void store_operand(HalfTile& tile, const HalfOperand& a) const {
#pragma unroll
    for (int step = 0; step < 4; ++step) {
      store_step(pair_at(tile, 16 * warp_in_group() + thread % 16, 8 * step + lane_id() / 16 * 4), a.steps[step]);
    }
  }

  __forceinline__ void make_unit_lower(Sums& v) const {
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      const int below = panel_row(i) - own_column() - i % 4 / 2;
      v[i] = below > 0 ? v[i] : below == 0;
    }
  }

  // Where sums i and i + 2 are in a staged tile.
  __forceinline__ float2& staged_pair(FloatTile& tile, int i) const {
    float* first = staged_at(tile, 2 * lane_t() + i / 4 % 2, own_column());
    return *reinterpret_cast<float2*>(first + (i / 8 * 16 + i % 2 * 8) * FloatTile::kSlabColumns);
  }
};

// Calls f(i) for the sums of the thread's first column. Those of its second are at i + 2.
template <typename F>
__forceinline__ void for_each_row(F f) {
#pragma unroll
  for (int n = 0; n < 16; ++n) f(n / 2 * 4 + n % 2);
}

// The sums times their columns' scales, rounded to FP16, or else what that rounding loses.
template <bool kLow = false>
__forceinline__ HalfOperand halves_of(const Sums& d, float2 scale = {1, 1}) {
  HalfOperand a;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const float x = d[2 * i] * (i % 2 ? scale.y : scale.x), y = d[2 * i + 1] * (i % 2 ? scale.y : scale.x);
    a.steps[i / 4][i % 4] = kLow ? low_halves(x, y, pack_halves(x, y)) : pack_halves(x, y);
  }
  return a;
}

// d += a times a tile, or times its transpose.
template <bool kTransposed = false>
__forceinline__ void multiply(Sums& d, HalfOperand a, const HalfTile& b, bool accumulate = true) {
  detail::start_product<!kTransposed>(d, a, b, accumulate);
  wait_for_products<0>(d);
}
