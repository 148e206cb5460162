// The slow path of sweep.cu and pairs.cu, which factors any panel one column at a time.
#pragma once

#include <hone/reduce.cuh>

#include "bands.cuh"
#include "pairwise.cuh"
#include "reflector.cuh"

// A warp's tiles of the panel, which lie 128 rows apart. Lane 4g + t has columns 4g to 4g + 3 of four rows in each.
// What concerns a whole column is kept by the lane with the column's number.
//
// A Site tells where the panel lies: first(warp) is the warp's first row among kRows, and top_row() the panel's row
// that the first warp starts at. sum(j, mine, warp, lane) adds over all warps. t(row) and tau(j) are where those go.
template <typename Site, int kRows, int kWarps>
class PlainPanel {
 public:
  __forceinline__ PlainPanel(const Site& site, int own_warp) : site_(site), warp_(own_warp) {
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
    const float2 total = site_.sum(j, mine, warp_, lane_);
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

    if (warp_ == kWarps - 1) {  // column j of T, with a row in each lane
      auto& t = site_.t(lane_);
      float entry = lane_ == j ? reflector.tau : 0;
#pragma unroll 4
      for (int k = 0; k < j; ++k) entry -= t[k] * __shfl_sync(kFullWarp, weight * shrink_, k);
      t[j] = entry;
      if (lane_ == j) site_.tau(j) = reflector.tau;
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
  static constexpr int kTileStride = kWarps * kTileRows, kOwnRows = 4 * kRows / kTileStride;

  static constexpr int offset(int i) { return i / 4 * kTileStride + i / 2 % 2 * 8; }
  __forceinline__ bool exists(int i) const { return site_.first(warp_) + i / 4 * kTileStride < kRows; }

  // In the top square, the panel's row. Anywhere else, it is beyond that square.
  __forceinline__ int row(int i) const {
    return site_.top_row() + warp_ * kTileRows + offset(i) + lane_ % 4 * 2 + i % 2;
  }

  __forceinline__ float* place(int i) const {
    auto& columns = site_.columns();
    return held_shared(&columns.at(site_.first(warp_), lane_ % 4 * 2 + i % 2, lane_ / 4 * 4)) +
           offset(i) * columns.kColumns;
  }

  static __forceinline__ Vector<float, 4> of_own_columns(float own) {
    Vector<float, 4> values;
#pragma unroll
    for (int c = 0; c < 4; ++c) values[c] = __shfl_sync(kFullWarp, own, c, 4);
    return values;
  }

  const Site site_;
  const int warp_, lane_ = held_lane();
  Vector<float, 4> x_[kOwnRows];
  float beta_ = 0, shrink_ = 0;
};
