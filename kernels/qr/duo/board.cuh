// How a matrix is dealt to the warps of two blocks, and the shared memory through which they pass their results.
#pragma once

#include <hone/sync.cuh>

#include "duo/squares.cuh"

constexpr int kN = 176, kTiles = kN / kSide, kStrips = kTiles / 2;
constexpr int kLeftStrips = 6;                          // of the first block. The second has the rest
constexpr int kTeams = 5;                               // of a block. One that is done may take another strip
constexpr int kSeats = 3;                               // workers of a team, beside its clerk
constexpr int kSlots = (kTiles + kSeats - 1) / kSeats;  // tiles of a worker
constexpr int kWarps = kTeams * (kSeats + 1);

constexpr int first_strip(int rank) { return rank * kLeftStrips; }
constexpr int end_strip(int rank) { return rank == 0 ? kLeftStrips : kStrips; }

// Of a strip from its diagonal down, and of all the strips before it.
constexpr int tiles_of_strip(int strip) { return kTiles - 2 * strip; }
constexpr int tiles_before(int strip) { return strip * (kTiles + 1 - strip); }

// This lane's first entry in a strip's first tile.
__forceinline__ int corner_of(int strip) { return lane() % 4 * 2 * kN + strip * 2 * kSide + lane() / 4; }

// Where a team meets. Arrays of two are for the two panels of a strip, and tiles have a column of C in each line.
struct Desk {
  SharedTile products[2][kSeats];  // each worker's part of P'C
  union {
    SharedTile tops[2];     // the rows of C that are level with B
    SharedTile weights[2];  // the clerk's answer: W, swapped
  };
};

// What other strips need of a solved panel. Squares have a column in each line.
struct Solution {
  Square inverse;            // of B - R
  Line r_inverse[kSide];     // of R with a positive diagonal
  Vector<int, kSide> signs;  // of R's rows, in the top bit
};

struct Solutions {
  Square x, weights;  // what the first panel does to the second: -X and W
  Solution of[2];
};

// What else the solver leaves of a panel.
struct Notes {
  Line r[kSide];       // R, with a positive diagonal
  Line pivots[kSide];  // each column of B as it became the pivot's, rotated so that the pivot comes first
};

// A block solves one panel at a time.
struct SolverMemory {
  Square gram, top;    // P'P, and the B of a second panel
  Line pivots[kSide];  // as in Notes, for P'P from its second column on
  Square identity;
  Line zeros[kSide];
};

struct Board {
  SharedTile posted[tiles_before(kStrips)];  // each strip from the bottom up, as it is before its own panels act
  Solutions solutions[kStrips];
  Notes notes[kLeftStrips][2];  // of this block's strips
  SolverMemory solver;
  Desk desks[kTeams];

  __forceinline__ SharedTile& top_tile(int strip, int which) { return posted[tiles_before(strip + 1) - 1 - which]; }
};

// For the slow path. Columns are dealt to the two blocks in turn.
struct Columns {
  double own[kN / 2][kN];
  double reflectors[2][kN + 1];  // v and then tau. Steps alternate
};

// A strip's barriers open once each. Those of a strip in the other block count the bytes that it forwards.
struct Signals {
  Barrier weighed;  // its workers have their last W
  Barrier posted;
  Barrier solved[2];
};

struct Memory {
  union {
    Board board;
    Columns columns;
  };
  Signals signals[kStrips];
  int unsafe;  // whether either block met an ill-conditioned panel
};

__forceinline__ Memory& shared() { return *dynamic_shared<Memory>(); }
