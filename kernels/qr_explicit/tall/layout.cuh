// What the kernels leave for each other in scratch.
#pragma once

#include <hone/memory.cuh>
#include <hone/reduce.cuh>
#include <hone/sync.cuh>

namespace tall {

// Only the first pass works on all matrices. The others take those that it has found to be hard.
enum Pass { kDirect, kShifted, kRefining, kPasses };

// Factors are cut into square tiles. A tile is 4 x 4 row-major blocks of 8 x 8 doubles, so a lane's part of a block is
// a pair of neighbours, whether the block is the left operand, the transposed right one, or the sums of a product.
constexpr int kSide = 32, kTileSize = kSide * kSide, kMostTiles = 32;

constexpr int block_start(int block_row, int block_column) { return (block_row * 4 + block_column) * 64; }
constexpr int tiles_across(int n) { return (n + kSide - 1) / kSide; }
constexpr int triangle_size(int side) { return side * (side + 1) / 2; }

// The triangles of tiles that each matrix has. X is the matrix that a pass factors.
enum Table {
  kCholesky,         // L, with L L' = X'X
  kShiftedCholesky,  // the same in the shifted pass
  kInverse,          // W = inverse(L')
  kMultipliers,      // the lower factor of the top of X - S L'
  kPivotRows,        // its upper factor, transposed
  kWeights,          // W again, with each tile transposed
  kTables
};

constexpr int64_t tables_size(int tiles) { return int64_t{kTables} * triangle_size(tiles) * kTileSize; }

constexpr int tile_start(Table table, int tiles, int row, int column) {
  const int far = row > column ? row : column, near = row + column - far;
  return (table * triangle_size(tiles) + triangle_size(far) + near) * kTileSize;
}

// The tiles of a row of kWeights lie side by side.
constexpr int weights_start(int tiles, int row, int column) {
  return tile_start(kWeights, tiles, tiles - 1 - row, column - row);
}

constexpr int kMostStrain = 1 << 20;

// One for each matrix. The survey fills in `triangle` and clears the rest.
struct alignas(128) Record {
  int triangle[32];                   // their least is the number of first columns that are zero below the diagonal
  int progress[kTables][kMostTiles];  // of each row of tiles
  unsigned flipped[kMostTiles];       // a bit for each column whose sign is negative
  int strain;                         // the direct pass's estimate of its error, in integers so that order is no matter

  bool is_hard() const { return strain >= kMostStrain; }

  // For a whole warp.
  int triangular_columns() const { return -warp_reduce(-triangle[threadIdx.x % 32], Max()); }
};

// One for the batch, for the tasks of factor.cuh.
struct Queue {
  int tickets[kPasses];
  int any_hard;
};

}  // namespace tall
