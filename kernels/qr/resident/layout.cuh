// What the warps of a block share, and what a block passes on to those on its right.
#pragma once

#include <hone/tma.cuh>

#include "announce.cuh"
#include "resident/squares.cuh"

namespace resident {

constexpr int kMostPanels = 11;    // that fit the registers
constexpr int kLeastPanels = 8;    // for which the guards' limits leave room under the tier's bounds
constexpr int kPanelsInBlock = 4;  // two for each warpgroup of holders
constexpr int kPairs = kWidth / 2, kPitch = kWidth + 4;

// Named barriers, two of each: for the warpgroups of holders, and for the even and odd rounds of the eliminations.
constexpr int kHoldersBarrier = 1, kCholeskyBarrier = 3, kInverseBarrier = 5;

// The small factors of a panel with top square B and Cholesky factor R. D holds the signs of the pivots.
struct Solver {
  SplitSquare r_inverse;    // transposed
  SplitSquare top_inverse;  // inverse(B + D R) D
  float sign[kWidth];       // D
};

// All that is needed to apply a panel's reflectors, in global memory.
struct Message {
  SplitSquare panel[kMostPanels];  // as it was before it was factored, from the diagonal down
  Solver solver;
};

// A cell is 2 x 2 entries, column by column, and a line is a row or a column of cells.
using Cell = Vector<float, 4>;
struct Line {
  Cell cells[kPairs + 1];  // the last is padding

  // The even cells come first, which spares bank conflicts.
  __forceinline__ Cell& at(int pair, int odd) { return cells[odd * (kPairs / 2) + pair]; }
  __forceinline__ Cell& operator[](unsigned i) { return at(i / 2, i % 2); }
  __forceinline__ float* column(unsigned c) { return &(*this)[c / 2][c % 2 * 2]; }
};

// Where the steps of the last panel leave their results.
struct LastTables {
  alignas(16) float columns[kWidth][kPitch];  // each from its pivot down, before V's scale
  float r[kWidth][kPitch];
};

// What the factoring warps hand to each other.
struct Tables {
  union {
    alignas(16) float gram[2 * kWidth][kPitch];  // two squares, whose sum is P'P
    LastTables last;
  };
  alignas(16) float weight[kWidth];  // of each column's errors
  Line gram_rows[4], top_rows[2];    // the pivots' rows in the last rounds of the two eliminations
  Line top_columns[kPairs];          // the pivots' columns in that of B + D R
  Line r[kPairs];                    // R + I
  Cell r_diagonal[kPairs];
};

// Each barrier serves one panel, once.
struct Events {
  Barrier panel;      // the panel is there, and in its own block its Gram matrix too
  Barrier r_inverse;  // these three: that factor is there
  Barrier top_inverse;
  Barrier u_inverse;
  Barrier released;  // the block has applied it and sent it on
};

// The squares of the block's last four panels, in the order 1, 2, 3, 0.
constexpr int kPanelSquares = kPanelsInBlock * kMostPanels - (1 + 2 + 3);
constexpr int first_square(int place) {
  return place == 0 ? kPanelSquares - kMostPanels : (place - 1) * (2 * kMostPanels - place) / 2;
}

struct InputSquare : Tile<float, kWidth, kWidth> {
  __forceinline__ float at(int row, int column) const { return slabs[0][row][column ^ row % 8 * 4]; }
};

struct Memory {
  union {
    struct {
      SplitSquare panels[kPanelSquares];
      SplitSquare u_inverse[kPanelsInBlock];
      Solver solvers[2];  // panels alternate
    };
    // The input on its way to the registers. The second warpgroup's comes first, where panel 0 needs no room.
    InputSquare input[2][2][kMostPanels];
  };
  alignas(16) float top[2][2 * kWidth][kPitch];  // [warpgroup][column][row]: the current panel's 32 rows
  Tables tables;
  float unscale[kPanelsInBlock][kWidth];
  int norm1;            // the bits of a lower bound on the matrix's 1-norm
  int norm1_needed[2];  // and of what that must be, for a warpgroup to round its columns
  int failed;           // a guard, at first in this block, and once `judged` in any of the matrix
  Events events[kMostPanels];
  Barrier loaded[2], unloaded, judged;

  // Panel k's squares, from the diagonal down.
  __forceinline__ SplitSquare* panel(unsigned k) { return panels + first_square(k % kPanelsInBlock); }
  __forceinline__ Solver& solver(unsigned k) { return solvers[k % 2]; }
  __forceinline__ float (*top_of(unsigned k))[kPitch] { return top[k / 2 % 2] + k % 2 * kWidth; }

  // A warpgroup's rows 32 to 63, which the registers have no room for, until it has applied panel 0. This is in its own
  // input, and in the place of panel 3.
  __forceinline__ Vector<float, 4>* second(int warpgroup) {
    return reinterpret_cast<Vector<float, 4>*>(panels + 2 * kMostPanels - 2 * warpgroup);
  }

  __forceinline__ void wait_for_room(int k) { (k < 2 ? unloaded : events[k - 2].released).wait(0); }

  __forceinline__ void require(bool guard) {
    if (!guard) atomicOr(&failed, 1);
  }
};

}  // namespace resident
