// How a warp's lanes share its matrices.
#pragma once

#include <hone/reduce.cuh>

// A matrix, padded with zeros to kSize x kSize, belongs to a grid of kRowLanes x kColumnLanes lanes. Rows and columns
// are dealt to them in turn, so that all stay busy as the active corner shrinks.
template <int kPaddedSize>
struct LaneGrid {
  static constexpr int kSize = kPaddedSize;
  static constexpr int kRowLanes = kSize <= 16 ? 1 : kSize <= 32 ? 2 : 4;
  static constexpr int kColumnLanes = kSize <= 4 ? 1 : kSize <= 8 ? 4 : 8;
  static constexpr int kLanes = kRowLanes * kColumnLanes, kMatrices = 32 / kLanes;  // in a warp
  static constexpr int kRows = kSize / kRowLanes, kColumns = kSize / kColumnLanes;  // that one lane has
  static_assert(kSize % kColumnLanes == 0 && kColumnLanes % kRowLanes == 0);

  // A lane's part of its matrix: [k][i] is at row(i) and column(k).
  using Entries = float[kColumns][kRows];

  static __forceinline__ unsigned lane() { return threadIdx.x % 32; }
  static __forceinline__ int matrix() { return lane() / kLanes; }
  static __forceinline__ int row_lane() { return lane() / kColumnLanes % kRowLanes; }
  static __forceinline__ int column_lane() { return lane() % kColumnLanes; }
  static __forceinline__ int row(int i) { return i * kRowLanes + row_lane(); }
  static __forceinline__ int column(int k) { return k * kColumnLanes + column_lane(); }

  // The value of the lane that has the same rows as this one, at this place across the grid.
  static __forceinline__ float from_column(float value, int column_lane) {
    return kColumnLanes == 1 ? value : __shfl_sync(kFullWarp, value, column_lane, kColumnLanes);
  }

  // The value of the lane at this place in the grid.
  static __forceinline__ float from_lane(float value, int row_lane, int column_lane) {
    return __shfl_sync(kFullWarp, value, row_lane * kColumnLanes + column_lane, kLanes);
  }

  // Combines the values of the lanes that share a column. All get the same bits.
  template <typename T, typename Op = Sum>
  static __forceinline__ T over_rows(T value, Op op = {}) {
#pragma unroll
    for (int distance = kColumnLanes; distance < kLanes; distance *= 2) {
      value = op(value, __shfl_xor_sync(kFullWarp, value, distance));
    }
    return value;
  }
};
