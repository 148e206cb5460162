// The three forms of a tile of 16 rows and 32 columns: in registers, in shared memory, and packed for tensor cores.
#pragma once

#include <hone/mma_f16.cuh>

#include "strips/team.cuh"

// The tile's transpose, as the sums of tensor-core products. Lane 4g + t has columns 4g to 4g + 3 of four rows.
struct RegisterTile {
  float sums[2][2][4];  // [pair of columns][upper or lower rows]

  static __forceinline__ int row(int i) { return i / 2 * 8 + lane() % 4 * 2 + i % 2; }
  static __forceinline__ int first_column() { return lane() / 4 * 4; }

  // Entry `column` of the lane's row `i`.
  __forceinline__ float& at(int i, int column) { return sums[column / 2][i / 2][column % 2 * 2 + i % 2]; }
};

// Row-major, with each row's groups of four permuted so that no access here meets a bank conflict.
struct alignas(16) SharedTile {
  float values[kTileRows][kWidth];

  __forceinline__ float& at(int row, int column) { return values[row][column ^ 4 * ((row & 6) ^ (row & 1) * 4)]; }
};

// Four 8 x 8 matrices of halves for each 16 columns, in the order: top left, bottom left, top right, bottom right.
struct PackedTile {
  Vector<uint32_t, 4> high[2][32], low[2][32];

  // The right operand for a sum over the tile's rows, and for 16 of its columns.
  template <bool kSplit>
  __forceinline__ Halves down(int half) const {
    return {load_matrices<true>(&high[half][lane()]),
            kSplit ? load_matrices<true>(&low[half][lane()]) : Vector<uint32_t, 4>{}};
  }

  // The right operand for a sum over 16 of the tile's columns.
  template <bool kSplit>
  __forceinline__ Halves across(int half) const {
    const int row = lane() % 8 + (lane() & 8) * 2 + (lane() & 16) / 2;
    return {load_matrices<false>(&high[half][row]),
            kSplit ? load_matrices<false>(&low[half][row]) : Vector<uint32_t, 4>{}};
  }

  // Starts a warp's copy of `from`, which is in global memory.
  template <bool kSplit>
  __forceinline__ void fetch(const PackedTile& from) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      copy_async(&high[half][lane()], &from.high[half][lane()]);
      if (kSplit) copy_async(&low[half][lane()], &from.low[half][lane()]);
    }
  }

  // A warp packs scale * entry(value, row, column) for each value of `from`.
  template <typename Entry>
  __forceinline__ void pack(SharedTile& from, float scale, Entry entry) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = lane() % 16, column = half * 16 + lane() / 16 * 8;
      Vector<float, 4> parts[2] = {load<4>(&from.at(row, column)), load<4>(&from.at(row, column + 4))};
#pragma unroll
      for (int i = 0; i < 8; ++i) parts[i / 4][i % 4] = entry(parts[i / 4][i % 4], row, column + i);
      const Halves halves = split_halves(parts[0].values, parts[1].values, scale);
      high[half][lane()] = halves.high;
      low[half][lane()] = halves.low;
    }
  }

  __forceinline__ void pack(SharedTile& from, float scale) {
    pack(from, scale, [](float value, int, int) { return value; });
  }

  __forceinline__ void clear() {
#pragma unroll
    for (int half = 0; half < 2; ++half) high[half][lane()] = low[half][lane()] = {};
  }
};

// A warp's slot holds reflectors on their way in, and later the strip's own rows.
union Slot {
  PackedTile packed;
  SharedTile plain;
};
