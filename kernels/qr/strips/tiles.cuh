// The three forms of a tile of 16 rows and 32 columns: in registers, in shared memory, and packed for tensor cores.
#pragma once

#include <hone/mma_f16.cuh>

#include "strips/team.cuh"
#include "strips/tier.cuh"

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

// The piece that a lane names to load 16 packed columns for a sum over those. For a sum over the rows it is lane().
__forceinline__ int piece_across() { return lane() % 8 + (lane() & 8) * 2 + (lane() & 16) / 2; }

// A lane packs one row of a tile: eight columns in either half.
__forceinline__ int packed_row() { return lane() % 16; }
__forceinline__ int packed_column(int half, int i) { return half * 16 + lane() / 16 * 8 + i; }

// Four 8 x 8 matrices of halves for each 16 columns, in the order: top left, bottom left, top right, bottom right.
// What one copy takes lies together: a whole tile in the strict tier, and else the high parts of all tiles.
template <int kCount>
struct PackedTiles {
  using Part = Piece[2][32];
  static constexpr int kToNext = kStrict ? 2 : 1, kToLow = kStrict ? 1 : kCount;  // in parts

  Part parts[2 * kCount];

  __forceinline__ Part& high(int tile) { return parts[tile * kToNext]; }
  __forceinline__ Part& low(int tile) { return parts[tile * kToNext + kToLow]; }

  // `piece` is in a high part.
  template <bool kTransposed, bool kSplit>
  static __forceinline__ Halves load_halves(const Piece* piece) {
    return {load_matrices<kTransposed>(piece),
            kSplit ? load_matrices<kTransposed>(piece + kToLow * kTilePieces) : Piece{}};
  }

  // Starts a warp's copy of a tile of `from`, which is in global memory.
  __forceinline__ void fetch(int tile, PackedTiles& from) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      copy_async(&high(tile)[half][lane()], &from.high(tile)[half][lane()]);
      copy_async(&low(tile)[half][lane()], &from.low(tile)[half][lane()]);
    }
  }

  // A warp packs entry(value, half, i) for the value of `from` at packed_row() and packed_column(half, i).
  template <typename Entry>
  __forceinline__ void pack(int tile, SharedTile& from, Entry entry) {
    Vector<float, 4> quads[2][2];
#pragma unroll
    for (int i = 0; i < 4; ++i) quads[i / 2][i % 2] = load<4>(&from.at(packed_row(), packed_column(i / 2, i % 2 * 4)));
#pragma unroll
    for (int half = 0; half < 2; ++half) {
#pragma unroll
      for (int i = 0; i < 8; ++i) quads[half][i / 4][i % 4] = entry(quads[half][i / 4][i % 4], half, i);
      const Halves halves = split_halves(quads[half][0].values, quads[half][1].values);
      high(tile)[half][lane()] = halves.high;
      if (kStrict) low(tile)[half][lane()] = halves.low;
      if (!kStrict) store_once(low(tile)[half][lane()].values, halves.low);  // few strips will ask for it
    }
  }

  __forceinline__ void clear(int tile) {
#pragma unroll
    for (int half = 0; half < 2; ++half) high(tile)[half][lane()] = low(tile)[half][lane()] = {};
  }
};

// A warp's slots hold reflectors on their way in, and later the strip's own rows.
template <int kSlots>
union WarpSlots {
  PackedTiles<kSlots> packed;
  SharedTile plain[kSlots];
};
