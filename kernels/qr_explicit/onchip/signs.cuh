// One warp finds LAPACK's signs S by eliminating the top of A - S R, choosing each sign so that the pivot grows.
// It works in FP32, eight rows behind the warp that makes R.
#pragma once

#include <hone/approximate.cuh>

#include "onchip/tiles.cuh"

namespace onchip {

class SignFinder {
 public:
  // `tiles` are the first two of A.
  __forceinline__ explicit SignFinder(RowTile* tiles) {
    const int g = own_lane() / 4, t = own_lane() % 4;
#pragma unroll
    for (int i = 0; i < 2 * kSide; ++i) {
#pragma unroll
      for (int j = 0; j < kSide; ++j) top_[i][j] = *tiles[i / 4].at(i % 4 / 2 * 8 + 2 * t + i % 2, 8 * j + g);
    }
  }

  // Calls await() before it reads each eight rows of R. Returns false if a column may have had nothing left to zero,
  // which LAPACK treats apart, or if a pivot is near the end of FP32's range.
  // Rows and columns that are done go on changing, but nothing reads them.
  template <typename Await>
  __forceinline__ bool find(Factor& r, Await await) {
    const int g = own_lane() / 4, t = own_lane() % 4;
    bool is_certain = true;
#pragma unroll
    for (int k = 0; k < kSide; ++k) {
      await();
#pragma unroll 1
      for (int pair = 0; pair < 4; ++pair) {
#pragma unroll
        for (int e = 0; e < 2; ++e) {
          const int step = 2 * pair + e, row = 2 * k + e;
          const float alpha = __shfl_sync(kFullWarp, top_[row][k], 4 * step + pair);
          const float norm = r.squares[square_index(k, k)][step][step], sign = alpha < 0 ? 1 : -1;
          const float scale = quick_inverse(fmaf(-sign, norm, alpha));
          is_certain &= fabsf(alpha) < 0.999f * norm && norm > 0x1p-110f && norm < 0x1p110f;
          if (own_lane() == 0) r.signs[8 * k + step] = sign;
          float above[kSide];
#pragma unroll
          for (int j = k; j < kSide; ++j) {
            const float entry = __shfl_sync(kFullWarp, top_[row][j], 4 * g + pair);
            above[j] = fmaf(-sign, r.squares[square_index(j, k)][g][step], entry);
          }
#pragma unroll
          for (int i = 2 * k; i < 2 * kSide; ++i) {
            const float multiplier = scale * __shfl_sync(kFullWarp, top_[i][k], 4 * step + t);
#pragma unroll
            for (int j = k; j < kSide; ++j) top_[i][j] = fmaf(-multiplier, above[j], top_[i][j]);
          }
        }
      }
    }
    return is_certain;
  }

 private:
  float top_[2 * kSide][kSide];  // [2i + e][j] is the entry in row 8i + 2t + e and column 8j + g
};

}  // namespace onchip
