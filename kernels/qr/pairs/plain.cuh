// Factors any panel, one column at a time with a reduction over the pair for each.
#pragma once

#include "pairs/results.cuh"

// A warp's tiles of the panel, which lie 128 rows apart. Lane 4g + t has columns 4g to 4g + 3 of four rows in each.
// What concerns a whole column is kept by the lane with the column's number.
class PlainPanel {
 public:
  __forceinline__ PlainPanel(const Panel& panel, int own_warp) : panel_(panel), warp_(own_warp) {
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) x_[i] = exists(i) ? load<4>(place(i)) : Vector<float, 4>{};
  }

  // Makes reflector j, and applies it to the columns on its right. Its own column is left unshrunk.
  __forceinline__ void reflect(int j) {
    float below[kOwnRows];
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) {
      const float entry = j & 2 ? j & 1 ? x_[i][3] : x_[i][2] : j & 1 ? x_[i][1] : x_[i][0];
      below[i] = __shfl_sync(kFullWarp, entry, j / 4 * 4 + lane_ % 4);
      if (i < 4 && row(i) <= j) below[i] = 0;
    }
    float2 mine = {};
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      const float dot = pairwise_dot<kOwnRows>([&](int i) { return below[i]; }, [&](int i) { return x_[i][c]; });
      const float in_pivot_row = pairwise<4>([&](int i) { return row(i) == j ? x_[i][c] : 0; });
      const float2 sums = {warp_reduce<4>(dot), __shfl_sync(kFullWarp, in_pivot_row, j / 2, 4)};
      if (lane_ % 4 == c) mine = sums;
    }
    const float2 total = sum_over_pair(j, mine);
    const Reflector reflector(__shfl_sync(kFullWarp, total.y, j), __shfl_sync(kFullWarp, total.x, j));
    if (lane_ == j) beta_ = reflector.beta, shrink_ = reflector.shrink;

    // Tau times the new reflector's product with this lane's column.
    const float weight = reflector.tau * (total.y + total.x * reflector.shrink);
    const Vector<float, 4> taken = of_own_columns(lane_ > j ? weight : 0);
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) {
      const float v = i < 4 && row(i) == j ? 1 : below[i] * reflector.shrink;
#pragma unroll
      for (int c = 0; c < 4; ++c) x_[i][c] = fmaf(-taken[c], v, x_[i][c]);
    }

    if (warp_ == kWorkerWarps - 1) {  // column j of T, with a row in each lane
      auto& t = factoring().plain_t[lane_];
      float entry = lane_ == j ? reflector.tau : 0;
#pragma unroll 4
      for (int k = 0; k < j; ++k) entry -= t[k] * __shfl_sync(kFullWarp, weight * shrink_, k);
      t[j] = entry;
      if (lane_ == j) factoring().tau[j] = reflector.tau;
    }
  }

  // Writes R and V in the panel's place.
  __forceinline__ void write() {
    const Vector<float, 4> beta = of_own_columns(beta_), shrink = of_own_columns(shrink_);
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) {
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        const int below = i < 4 ? row(i) - (lane_ / 4 * 4 + c) : 1;
        x_[i][c] = below > 0 ? x_[i][c] * shrink[c] : below == 0 ? beta[c] : x_[i][c];
      }
      if (exists(i)) store(place(i), x_[i]);
    }
  }

 private:
  static constexpr int kTileStride = kWorkerWarps * kTileRows, kOwnRows = 4 * kBlockRows / kTileStride;

  static constexpr int offset(int i) { return i / 4 * kTileStride + i / 2 % 2 * 8; }
  __forceinline__ int first() const { return panel_.top() + warp_ * kTileRows; }
  __forceinline__ bool exists(int i) const { return first() + i / 4 * kTileStride < kBlockRows; }

  // In the top square, the panel's row. Anywhere else, it is beyond that square.
  __forceinline__ int row(int i) const {
    return (has_top(panel_.index) ? 0 : kWidth) + warp_ * kTileRows + offset(i) + lane_ % 4 * 2 + i % 2;
  }

  __forceinline__ float* place(int i) const {
    return held_shared(&panel_.columns.at(first(), lane_ % 4 * 2 + i % 2, lane_ / 4 * 4)) + offset(i) * kWidth;
  }

  // For column j. Every warp of the pair gets the same bits.
  __forceinline__ float2 sum_over_pair(int j, float2 mine) const {
    const auto add = [](float2 a, float2 b) { return float2{a.x + b.x, a.y + b.y}; };
    auto& sums = panel_.spare.plain.sums[j % 2];
    Barrier& reduced = signals().reduced[j % 2];
    sums[warp_][lane_] = mine;
    workers_meet();
    const float2 of_block = pairwise<kWorkerWarps>([&](int other) { return sums[other][lane_]; }, add);
    if (warp_ == 0) send(sums[kWorkerWarps][lane_], of_block, reduced);
    if (warp_ == 0 && lane_ == 0) reduced.expect(sizeof(sums[0]));
    __syncwarp();
    reduced.wait(j / 2);
    return add(of_block, sums[kWorkerWarps][lane_]);
  }

  static __forceinline__ Vector<float, 4> of_own_columns(float own) {
    Vector<float, 4> values;
#pragma unroll
    for (int c = 0; c < 4; ++c) values[c] = __shfl_sync(kFullWarp, own, c, 4);
    return values;
  }

  const Panel panel_;
  const int warp_, lane_ = held_lane();
  Vector<float, 4> x_[kOwnRows];
  float beta_ = 0, shrink_ = 0;
};

// A `blank` panel is all zeros, and needs no reflectors.
__forceinline__ void factor_plainly(const Panel& panel, Strip& strip, int own_warp, bool blank) {
  HONE_PHASE("plain");
  if (!blank) {
    float* parked = &panel.spare.plain.parked[0][thread_from_here()];
#pragma unroll
    for (int i = 0; i < kParked; ++i) parked[i * kWorkers] = strip.entry(kFar, i);
    PlainPanel rows(panel, own_warp);
#pragma unroll 1
    for (int j = 0; j < kWidth; ++j) rows.reflect(j);
    rows.write();
#pragma unroll
    for (int i = 0; i < kParked; ++i) strip.entry(kFar, i) = parked[i * kWorkers];
  }
  if (blank && own_warp == 0) factoring().tau[lane()] = 0;
  workers_meet();

#pragma unroll 1
  for (int first = panel.below() + own_warp * kTileRows; first < kBlockRows; first += kWorkerWarps * kTileRows) {
    PackedPlace(panel.spare.v, first).write(FloatPlace(panel.columns, first).read());
  }
  const int part = own_warp % 2;
  if (own_warp >= 6) {
    const float* own = &factoring().plain_t[part * kTileRows + FloatTile::row(0)][FloatTile::column(0, 0)];
    FloatTile t;
    t.each(part, [&](float& x, int b, int i, int) { x = blank ? 0 : own[i / 2 * 8 * (kWidth + 1) + 8 * b + i % 2]; });
    PackedPlace(shared().t, part * kTileRows).write(t);
  } else if (own_warp >= 4 && has_top(panel.index)) {
    leave_top(panel, part, FloatPlace(panel.columns, panel.top() + part * kTileRows).read());
  }
}
