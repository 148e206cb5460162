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

using Piece = Vector<uint32_t, 4>;  // a row of an 8 x 8 matrix of halves

constexpr int kTilePieces = 64;  // in the high or the low part of a tile

// `high` is in a PackedTiles<kCount>.
template <bool kTransposed, bool kSplit, int kCount>
__forceinline__ Halves load_halves(const Piece* high) {
  return {load_matrices<kTransposed>(high), kSplit ? load_matrices<kTransposed>(high + kCount * kTilePieces) : Piece{}};
}

// Four 8 x 8 matrices of halves for each 16 columns, in the order: top left, bottom left, top right, bottom right.
// The tiles' high parts lie together, so that one copy can take them all.
template <int kCount>
struct PackedTiles {
  Piece high[kCount][2][32], low[kCount][2][32];

  // Starts a warp's copy of a tile of `from`, which is in global memory.
  __forceinline__ void fetch(int tile, const PackedTiles& from) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      copy_async(&high[tile][half][lane()], &from.high[tile][half][lane()]);
      copy_async(&low[tile][half][lane()], &from.low[tile][half][lane()]);
    }
  }

  // A warp packs scale * entry(value, row, column) for each value of `from`.
  template <typename Entry>
  __forceinline__ void pack(int tile, SharedTile& from, float scale, Entry entry) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = lane() % 16, column = half * 16 + lane() / 16 * 8;
      Vector<float, 4> parts[2] = {load<4>(&from.at(row, column)), load<4>(&from.at(row, column + 4))};
#pragma unroll
      for (int i = 0; i < 8; ++i) parts[i / 4][i % 4] = entry(parts[i / 4][i % 4], row, column + i);
      const Halves halves = split_halves(parts[0].values, parts[1].values, scale);
      high[tile][half][lane()] = halves.high;
      store_once(low[tile][half][lane()].values, halves.low);  // few strips will ask for it
    }
  }

  __forceinline__ void pack(int tile, SharedTile& from, float scale) {
    pack(tile, from, scale, [](float value, int, int) { return value; });
  }

  __forceinline__ void clear(int tile) {
#pragma unroll
    for (int half = 0; half < 2; ++half) high[tile][half][lane()] = low[tile][half][lane()] = {};
  }
};

// A warp's slots hold reflectors on their way in, and later the strip's own rows.
template <int kSlots>
union WarpSlots {
  PackedTiles<kSlots> packed;
  SharedTile plain[kSlots];
};
