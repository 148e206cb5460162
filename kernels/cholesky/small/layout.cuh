// What the warps of the blocked kernel share: the layout of shared memory, and their barriers.
#pragma once

#include <hone/memory.cuh>
#include <hone/opaque.cuh>
#include <hone/sync.cuh>

namespace small_cholesky {

constexpr int kPanel = 16;              // columns in a panel, and rows in a tile
constexpr int kTile = kPanel * kPanel;  // floats in a tile

using Quad = Vector<float, 4>;

// A panel's columns in the pivot warp's 32 rows, with the inverses of L's diagonal in its place.
using Columns = float[kPanel][32];

// Each panel passes these in order, and none is approached again before its previous use has ended.
enum NamedBarrier {
  kUpdated = 1,   // from the updating warps to the pivot warp
  kHalfFactored,  // from the pivot warp to the panel warps below it
  kFactored,      // likewise
  kSolved         // from the panel warps to the updating warps; at the start, it hands over the scales
};

// How many threads of the panel warps still work on panel p.
constexpr int panel_threads(int rows, int p) { return rows - p / 2 * 32; }

// Where the tile of panel p in the i-th row of tiles starts, in floats.
constexpr int tile_at(int i, int p) { return i * (i + 1) * (kTile / 2) + p * kTile; }

// A row of a tile is four pieces of 16 bytes. This is where one starts, in floats. The pieces are permuted so that
// none of the patterns of access has a bank conflict.
__forceinline__ int piece_at(unsigned row, unsigned piece) {
  return row * kPanel + 4 * (piece ^ (row / 2 & 3) ^ (row / 8 & 1));
}

// Shared memory for a matrix that is padded to kRows. The padding and the upper triangle may hold anything: no entry of
// L depends on them.
template <int kRows>
struct Workspace {
  static constexpr int kTiles = kRows / kPanel;

  // The lower triangle. A row of a tile starts as A's, is scaled and updated in place, and ends as L's in FP16: two
  // pieces of high halves and two of low ones. One more row of tiles holds a panel on its way to global memory.
  float tiles[tile_at(kTiles, kTiles)];
  Columns columns;
  float scales[kRows];
  int failure;  // the first row whose pivot has failed, or n
};

}  // namespace small_cholesky
