// Factors any panel, one column at a time with a reduction over the workers for each.
#pragma once

#include "pairwise.cuh"
#include "reflector.cuh"
#include "sweep/results.cuh"

// Every warp gets the same bits. Calls that follow one another alternate `turn`.
__forceinline__ float2 sum_over_workers(int own_warp, int turn, float2 mine) {
  auto& partial = shared().plain.partial[turn % 2];
  partial[own_warp][lane()] = mine;
  workers_meet();
  return pairwise<kWorkerWarps>([&](int other) { return partial[other][lane()]; },
                                [](float2 a, float2 b) { return float2{a.x + b.x, a.y + b.y}; });
}

// A warp's tiles of the panel, which lie 128 rows apart. Lane 4g + t has columns 4g to 4g + 3 of four rows in each.
// What concerns a whole column is kept by the lane with the column's number.
class PlainPanel {
 public:
  __forceinline__ PlainPanel(int own_warp, int top) : warp_(own_warp), top_(top) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) x_[i] = exists(i) ? load<4>(place(i)) : Vector<float, 4>{};
  }

  // Makes reflector j, and applies it to the columns on its right. Its own column is left unshrunk.
  __forceinline__ void reflect(int j) {
    float below[kRows];
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const float entry = j & 2 ? j & 1 ? x_[i][3] : x_[i][2] : j & 1 ? x_[i][1] : x_[i][0];
      below[i] = __shfl_sync(kFullWarp, entry, j / 4 * 4 + lane_ % 4);
      if (i < 4 && row(i) <= j) below[i] = 0;
    }
    float2 mine = {};
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      const float dot = pairwise_dot<kRows>([&](int i) { return below[i]; }, [&](int i) { return x_[i][c]; });
      const float in_pivot_row = pairwise<4>([&](int i) { return row(i) == j ? x_[i][c] : 0; });
      const float2 sums = {warp_reduce<4>(dot), __shfl_sync(kFullWarp, in_pivot_row, j / 2, 4)};
      if (lane_ % 4 == c) mine = sums;
    }
    const float2 total = sum_over_workers(warp_, j, mine);
    const Reflector reflector(__shfl_sync(kFullWarp, total.y, j), __shfl_sync(kFullWarp, total.x, j));
    if (lane_ == j) beta_ = reflector.beta, shrink_ = reflector.shrink;

    // Tau times the new reflector's product with this lane's column.
    const float weight = reflector.tau * (total.y + total.x * reflector.shrink);
    const Vector<float, 4> taken = of_own_columns(lane_ > j ? weight : 0);
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const float v = i < 4 && row(i) == j ? 1 : below[i] * reflector.shrink;
#pragma unroll
      for (int c = 0; c < 4; ++c) x_[i][c] = fmaf(-taken[c], v, x_[i][c]);
    }

    if (warp_ == kWorkerWarps - 1) {  // column j of T, with a row in each lane
      auto& t = shared().plain.t[lane_];
      float entry = lane_ == j ? reflector.tau : 0;
#pragma unroll 4
      for (int k = 0; k < j; ++k) entry -= t[k] * __shfl_sync(kFullWarp, weight * shrink_, k);
      t[j] = entry;
      if (lane_ == j) shared().tau[j] = reflector.tau;
    }
  }

  // Writes R and V in the panel's place.
  __forceinline__ void write() {
    const Vector<float, 4> beta = of_own_columns(beta_), shrink = of_own_columns(shrink_);
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        const int below = i < 4 ? row(i) - (lane_ / 4 * 4 + c) : 1;
        x_[i][c] = below > 0 ? x_[i][c] * shrink[c] : below == 0 ? beta[c] : x_[i][c];
      }
      if (exists(i)) store(place(i), x_[i]);
    }
  }

 private:
  static constexpr int kTileStride = kWorkerWarps * kTileRows, kRows = 4 * kN / kTileStride;

  static constexpr int offset(int i) { return i / 4 * kTileStride + i / 2 % 2 * 8; }
  __forceinline__ int row(int i) const { return warp_ * kTileRows + offset(i) + lane_ % 4 * 2 + i % 2; }
  __forceinline__ bool exists(int i) const { return top_ + warp_ * kTileRows + i / 4 * kTileStride < kN; }

  __forceinline__ float* place(int i) const {
    const int first = top_ + warp_ * kTileRows;
    return held_shared(&shared().panel.at(first, lane_ % 4 * 2 + i % 2, lane_ / 4 * 4)) + offset(i) * kWidth;
  }

  static __forceinline__ Vector<float, 4> of_own_columns(float own) {
    Vector<float, 4> values;
#pragma unroll
    for (int c = 0; c < 4; ++c) values[c] = __shfl_sync(kFullWarp, own, c, 4);
    return values;
  }

  const int warp_, top_, lane_ = held_lane();
  Vector<float, 4> x_[kRows];
  float beta_ = 0, shrink_ = 0;
};

// A `blank` panel is all zeros, and needs no reflectors.
__forceinline__ void factor_plainly(int own_warp, int panel, bool blank) {
  const int top = panel * kWidth;
  if (!blank) {
    PlainPanel rows(own_warp, top);
#pragma unroll 1
    for (int j = 0; j < kWidth; ++j) rows.reflect(j);
    rows.write();
  }
  if (blank && own_warp == 0) shared().tau[lane()] = 0;
  workers_meet();

#pragma unroll 1
  for (int first = top + kWidth + own_warp * kTileRows; first < kN; first += kWorkerWarps * kTileRows) {
    pack_tile(first, read_tile(first));
  }
  const int part = own_warp % 2;
  if (own_warp >= 6) {
    const float* own = &shared().plain.t[part * kTileRows + FloatTile::row(0)][FloatTile::column(0, 0)];
    FloatTile t;
    t.each(part, [&](float& x, int b, int i, int) { x = blank ? 0 : own[i / 2 * 8 * kPlainStride + 8 * b + i % 2]; });
    pack_tile(kN + part * kTileRows, t);
  } else if (own_warp >= 4) {
    leave_top(panel, part, read_tile(top + part * kTileRows));
  }
}
