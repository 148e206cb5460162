// The two blocks that own a strip, how its rows are dealt to them, and the forms that its data take.
//
// Tiles of 16 rows go round the pair's four warpgroups, so that all stay busy as the top rows are finished. In
// registers, each warp has 8 columns of either half in all tiles of its warpgroup. In shared memory it has whole tiles.
#pragma once

#include <hone/wgmma.cuh>

#include "strips/tiles.cuh"

constexpr int kWarps = 8, kThreads = 32 * kWarps;
constexpr int kStripWidth = 2 * kWidth;
constexpr int kSlotRows = 2 * kWarps * kTileRows;  // the rows that give each warp of the pair one tile

template <int kSlotCount>
struct Pair : Team<kWarps, kSlotCount, 2> {
  static constexpr int kSize = kSlotCount * kSlotRows;  // n
  static constexpr int kStrips = kSize / kStripWidth;
  static constexpr int kTiles = 4 * kSlotCount;  // of a warpgroup
  static constexpr int kSteps = kTiles / 2;      // products take two of them at a time
  static constexpr int kBlockTiles = 2 * kTiles;

  static __forceinline__ int rank() { return blockIdx.x % 2; }
  static __forceinline__ int seat() { return warp() % 4 * 4 + rank() * 2 + warp() / 4; }
  static __forceinline__ int tile(int slot) { return slot * 2 * kWarps + seat(); }

  // A block numbers its tiles from the top, so that they alternate between its warpgroups.
  static __forceinline__ int first_row(int tile) { return (2 * tile - (tile & 1) + 2 * rank()) * kTileRows; }
  static __forceinline__ int tiles_above(int panel) { return panel + 1 - rank() & ~1; }
  static __forceinline__ bool has_top(int panel) { return (panel & 1) == rank(); }
};

// A step is 128 rows of the matrix, and so many tiles of a block.
constexpr int kStepTiles = 4;

// The first step in which a panel's V is not zero.
constexpr int first_step(int panel) { return panel >> 2; }

// V and T are packed times this, which keeps the low halves of their small entries from underflow.
constexpr float kPackScale = 32;

// 16 rows of V or T, swizzled for wgmma. A row has the high halves of its 32 entries, and then the low ones.
struct alignas(16) PackedTile {
  Piece pieces[kTileRows][8];

  __forceinline__ Piece& at(int row, int piece) { return pieces[row][piece ^ row & 7]; }
};

// A block's part of a panel: V from first_step() on, as [step][warpgroup][2], and then the two tiles of T.
template <typename Team>
struct Parcel {
  PackedTile tiles[Team::kBlockTiles + 2];

  __forceinline__ PackedTile& v(int tile) { return tiles[tile & ~3 | tile << 1 & 2 | tile >> 1 & 1]; }
  __forceinline__ PackedTile& t(int part) { return tiles[Team::kBlockTiles + part]; }
};

constexpr int parcel_bytes(int slots) { return (kWarps * slots + 2) * sizeof(PackedTile); }

// A block has two of these. Panels pass through them in turn, and so do the halves of the strip.
template <typename Team>
union Bay {
  Parcel<Team> packed;
  SharedTile plain[kWarps][Team::kSlots];

  __forceinline__ SharedTile& tile(int i) { return plain[(i & 1) * 4 + (i >> 1 & 3)][i >> 3]; }
};

// A lane's part of a product of 64 x 32, for each 8 of the 32.
using StepSums = float[4][4];

// A warpgroup's tiles of the strip, transposed, as the sums of a product. Lane 4g + t of warp w has column 8w + g of
// either half, in four rows of each tile.
template <typename Team>
struct Strip {
  StepSums steps[Team::kSteps];

  static __forceinline__ int column() { return warp() % 4 * 8 + lane() / 4; }
  static __forceinline__ int row(int i) { return i / 2 % 2 * 8 + lane() % 4 * 2 + i % 2; }

  // A lane has 4 * kTiles entries of a column.
  __forceinline__ float& at(int half, int i) { return steps[i / 8][i / 2 % 4][2 * half + i % 2]; }

  // Where entry i lies in shared memory.
  static __forceinline__ float& place(Bay<Team>& bay, int i) {
    float* in_first_tile = &bay.plain[warp() & 4][0].at(row(i % 2), column());
    return in_first_tile[((i / 4 % 4 * Team::kSlots + i / 16) * kTileRows + i / 2 % 2 * 8) * kWidth];
  }
};

// Where a strip lies.
template <typename Team>
struct StripPlace {
  int matrix, index;

  // The start of a half's row 0.
  template <typename T>
  __forceinline__ T* top(T* matrices, int half) const {
    return matrices + int64_t{matrix} * Team::kSize * Team::kSize + (2 * index + half) * kWidth;
  }
};
