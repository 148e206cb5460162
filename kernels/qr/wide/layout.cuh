// What the parts of the kernel share: sizes, the order of rows and columns in tiles, and shared memory.
#pragma once

#include <hone/math.cuh>
#include <hone/reduce.cuh>
#include <hone/sync.cuh>

#include "wide/intrinsics.cuh"

constexpr int kN = 512, kWidth = 64, kPanels = kN / kWidth;
constexpr int kUpdaters = 256, kSolvers = 128, kThreads = kUpdaters + kSolvers;

// There is one kGroupMeets for each updater group, and one kSolversStored for each step of the solver.
enum NamedBarrier { kUpdatersMeet = 1, kGroupMeets, kCommandGiven = 4, kSolved, kSolversMeet, kSolversStored };

// 64 x 64 halves. A tile of a panel or of V is transposed: its rows are the matrix's columns.
using HalfTile = Tile<Fp16, kWidth, kWidth>;

// A block reflector I - V T V' is the tiles of V from top to bottom, then T - I. What rounding lost follows likewise.
constexpr int kTileOfT = kPanels, kLowTiles = kPanels + 1, kStoredTiles = 2 * kLowTiles;

// Tensor cores see each 16 rows or columns with the even ones first. So of a 16 x 16 block, a lane holds the patch of
// rows 2g and 2g + 1 and columns 4t to 4t + 3, and `in_patch` tells where.
constexpr int slot_of(int index) { return index / 16 * 16 + index % 2 * 8 + index % 16 / 2; }
constexpr int index_of(int slot) { return slot / 16 * 16 + slot % 8 * 2 + slot % 16 / 8; }
constexpr int in_patch(int row, int column) { return column % 2 * 4 + row * 2 + column / 2; }

// Pair number `pair` of a row of a tile.
__forceinline__ uint32_t* pair_at(HalfTile& tile, int row, int pair) {
  return reinterpret_cast<uint32_t*>(&tile) + row * 32 + (pair ^ row % 8 * 4);
}

// A 16 x 16 block, as a warp's sums or as the high and low halves of its operands.
union Block {
  Vector<float, 4> sums[2][32];
  uint32_t words[2][4][32];
};

// What eliminating a diagonal block leaves. Index 0 is for the Gram matrix, and 1 for the top of the panel.
struct alignas(16) Pivots {
  float columns[2][17][16];  // column j when it was the pivot's: the inverse's above j, and the factor's below
  float rows[16][16];        // of the top: L's inverse left of the diagonal, and U from there on
  float inverses[2][16];     // of the diagonals of R and U
};

// Of two neighbouring columns of the panel, on the scale that the updaters give them.
struct alignas(8) ColumnFacts {
  float unscales[2], squares[2];
  float allowed[2];  // the sum of a column's errors
};

// Of an updater's two columns c. Group 0 measures the weights c'VT with which reflectors have moved them, and group 1
// the squares of c'V.
struct alignas(16) WeightFacts {
  float squares[2], peaks[2];
};

// A panel for the solver, or none if all are done.
struct Command {
  int matrix, panel;
  bool precise;  // whether its Gram matrix was summed in short pieces
  bool split;    // whether the panel has low halves
};
constexpr int kNoPanel = -1;

struct PanelOutputs {
  float* r;    // the panel's diagonal tile of h
  float* tau;  // the panel's
};

// A tile of A or h on its way through shared memory: two slabs of 32 columns, with the rows in `staged_row`'s order.
using FloatTile = Tile<float, kWidth, kWidth>;
constexpr int staged_row(int row) { return row / 16 * 16 + row / 2 % 2 * 8 + row / 4 % 4 * 2 + row % 2; }

__forceinline__ float* staged_at(FloatTile& tile, int place, int column) {
  return &tile.slabs[column / 32][place][column % 32 ^ place % 8 * 4];
}

constexpr int kZeroRows = 16;  // that one copy clears of a panel

struct Shared {
  // A block reflector is in [0], and its low halves in [1]. The solver's panel is in [1], and its low halves in [0].
  HalfTile tiles[2][kLowTiles];
  HalfTile inverse[2];    // the low and high halves of the transposed inverse of U
  Block blocks[3][4][4];  // the solver's
  float zeros[kZeroRows][kWidth];
  Pivots pivots[2];
  float2 totals[3][2][32];
  ColumnFacts facts[32];
  WeightFacts weights[kUpdaters];
  float unscale[kWidth];    // what takes a column of the panel back from a norm of 1
  float droppable[kWidth];  // the norm of a remainder of that column which the tolerance can take
  float tau[kWidth];
  alignas(16) float inverse_squares[4][kWidth];  // each solver warp's part of the squared norms of U's inverse
  Barrier fetched[2];                            // a block reflector has arrived
  Barrier staged[kPanels];                       // a tile of A has arrived
  Barrier unstaged;                              // the low halves' place is free again
  Command command;
  int uncleared_matrix, uncleared_panels;  // a bit for each panel whose zeros are still to be written
  int ill_conditioned, next_matrix;
  int tall[kUpdaters / 32];         // whether a warp has seen entries below the panel's second tile
  int last_matrix[kUpdaters / 32];  // whose tiles a warp has still to send
};

// Shared memory, at an address that the compiler cannot compute with ahead of this point.
__forceinline__ Shared* shared_from_here() { return held_shared(dynamic_shared<Shared>()); }
