// The serial core of a panel P with top square B: the Cholesky factor R of P'P, and L U = B - S R. S holds the signs
// that Householder would choose, which make each pivot of U at least as large as that of R.
//
// The squares are eliminated in stages of four pivots, B's one stage behind. For each, a solver warp does the stage's
// rows and columns, with one of each in a lane. Every lane works out the 4 x 4 corner by itself, so the pivots wait for
// no shuffle. Two more warps keep half of the square each in registers, and update it on the tensor cores.
//
// A row or column whose own pivot is past goes on as one of the identity, and so becomes one of an inverse factor.
#pragma once

#include <hone/math.cuh>
#include <hone/mma.cuh>

#include "sweep/layout.cuh"

// The Gram matrix's rounding, times the square of this, stays far under the tier's bound.
constexpr float kGrowthLimit = 1e4f;

// A square's solver and updaters take turns at these barriers. B's solver also waits for each stage of P'P.
__forceinline__ int solved_barrier(int square) { return kStageSolved + square; }
__forceinline__ int updated_barrier(int square) { return kStageUpdated + square; }
constexpr int kSquareTeam = 3 * 32;
constexpr int threads_at_solved(int square) { return square == kGram ? kSquareTeam + 32 : kSquareTeam; }

using Corner = Vector<double, kStage>[kStage];

// Reads the corner and this lane's column of the stage that starts at pivot `first`.
__forceinline__ void read_stage(const WorkingSquare& square, int first, int own, Corner& corner,
                                double (&column)[kStage]) {
#pragma unroll
  for (int i = 0; i < kStage; ++i) corner[i] = load<kStage>(&square[first + i][first]);
#pragma unroll
  for (int i = 0; i < kStage; ++i) column[i] = square[first + i][own];
}

__forceinline__ void solve_gram() {
  GramScratch& scratch = *held_shared(&shared().inbox[1].gram);
  Factors& f = *held_shared(&shared().factors);
  const int own = held_lane();
#pragma unroll 1
  for (int first = 0; first < kWidth; first += kStage) {
    Corner corner;
    double column[kStage], of_inverse[kStage];
    read_stage(scratch.squares[kGram], first, own, corner, column);
#pragma unroll
    for (int j = 0; j < kStage; ++j) {
      const double inverse = reciprocal_root(corner[j][j]);
      of_inverse[j] = kSwamp * inverse;
      f.squares[kOfR][first + j][own] = column[j] *= inverse;
      const double of_r = scratch.solved[kOfR][j][own] = own == first + j ? of_inverse[j] : column[j];
#pragma unroll
      for (int i = j + 1; i < kStage; ++i) corner[j][i] *= inverse;
#pragma unroll
      for (int i = j + 1; i < kStage; ++i) {
#pragma unroll
        for (int k = i; k < kStage; ++k) corner[i][k] = fma(-corner[j][i], corner[j][k], corner[i][k]);
        column[i] = fma(-corner[j][i], of_r, column[i]);
      }
    }
    barrier_arrive(solved_barrier(kGram), threads_at_solved(kGram));
#pragma unroll
    for (int j = 0; j < kStage; ++j) f.diagonals[kOfR][first + j] = of_inverse[j];
    if (first + kStage < kWidth) barrier_sync(updated_barrier(kGram), kSquareTeam);
  }
}

// It also decides whether the factors will do: the entries of inverse(U), its rows weighted by the norms of P's
// columns, must sum to at most the limit. A breakdown gives NaN, which fails too.
__forceinline__ void solve_top() {
  GramScratch& scratch = *held_shared(&shared().inbox[1].gram);
  Factors& f = *held_shared(&shared().factors);
  const int own = held_lane();
  const double squared_norm = scratch.squares[kGram][own][own];
  const float norm = static_cast<float>(squared_norm * reciprocal_root(squared_norm));
  double growth = 0;
#pragma unroll 1
  for (int first = 0; first < kWidth; first += kStage) {
    barrier_sync(solved_barrier(kGram), threads_at_solved(kGram));
    double r[kStage][kStage], own_r[kStage];
#pragma unroll
    for (int j = 0; j < kStage; ++j) {
#pragma unroll
      for (int i = j; i < kStage; ++i) r[j][i] = f.squares[kOfR][first + j][first + i];
      own_r[j] = own >= first + j ? f.squares[kOfR][first + j][own] : 0;
    }
    if (first > 0) barrier_sync(updated_barrier(kTop), kSquareTeam);

    Corner corner;
    double column[kStage];
    read_stage(scratch.squares[kTop], first, own, corner, column);
    Vector<double, kStage> row = load<kStage>(&scratch.squares[kTop][own][first]);
#pragma unroll
    for (int j = 0; j < kStage; ++j) {
      const double sign = copysign(1.0, corner[j][j]);
      const double size = reciprocal(fabs(corner[j][j]) + r[j][j]), inverse = copysign(size, sign);
      column[j] = fma(sign, own_r[j], column[j]);
      const double of_u = scratch.solved[kOfU][j][own] = own == first + j ? copysign(kSwamp, sign) : column[j];
      scratch.solved[kOfL][j][own] = row[j] = (own == first + j ? -kSwamp : row[j]) * inverse;
#pragma unroll
      for (int i = j + 1; i < kStage; ++i) corner[j][i] = fma(sign, r[j][i], corner[j][i]);
#pragma unroll
      for (int i = j + 1; i < kStage; ++i) {
        const double l = corner[i][j] * inverse;
#pragma unroll
        for (int k = j + 1; k < kStage; ++k) {
          const bool next_pivot = i == j + 1 && k == i;  // which takes a shorter way from the reciprocal
          corner[i][k] = next_pivot ? fma(-corner[i][j] * (corner[j][k] * sign), size, corner[i][k])
                                    : fma(-l, corner[j][k], corner[i][k]);
        }
        column[i] = fma(-l, of_u, column[i]);
        row[i] = fma(-row[j], corner[j][i], row[i]);
      }
    }
    barrier_arrive(solved_barrier(kTop), threads_at_solved(kTop));

#pragma unroll
    for (int j = 0; j < kStage; ++j) {
      const bool of_inverse = own <= first + j;
      const double entry = f.squares[kOfL][first + j][own] = row[j] * (of_inverse ? -kUnswamp : 1);
      if (of_inverse) growth += fabs(entry);
      f.squares[kOfU][first + j][own] = column[j];
      f.diagonals[kOfU][first + j] = copysign(kSwamp, corner[j][j]);
    }
  }
  shared().tame = warp_reduce(norm * static_cast<float>(growth)) <= kGrowthLimit;
}

// Keeps the upper or lower `half` of a square up to date.
__forceinline__ void update_square(int square, int half) {
  constexpr int kBlocks = kWidth / 8;
  GramScratch& scratch = shared().inbox[1].gram;
  const int own = held_lane(), g = own / 4, t = own % 4, row = half * 16 + g, column = 2 * t;
  double* const place = held_shared(&scratch.squares[square][row][column]);
  const double* const left = held_shared(&scratch.solved[square == kGram ? kOfR : kOfL][t][row]);
  const double* const right = held_shared(&scratch.solved[square == kGram ? kOfR : kOfU][t][g]);
  const auto pair_at = [&](int b, int lower) { return place + 8 * lower * kWorkingStride + 8 * b; };

  double sums[kBlocks][4];
  barrier_sync(solved_barrier(square), threads_at_solved(square));
#pragma unroll
  for (int i = 0; i < 4 * kBlocks; ++i) sums[i / 4][i % 4] = load<2>(pair_at(i / 4, i / 2 % 2))[i % 2];
#pragma unroll 1
  for (int next = kStage; next < kWidth; next += kStage) {
#pragma unroll
    for (int b = 0; b < kBlocks; ++b) mma_f64(sums[b], -left[0], -left[8], right[8 * b]);
#pragma unroll
    for (int i = 0; i < 2 * kBlocks; ++i) {
      const int b = i / 2, lower = i % 2;
      const bool needed = ((row + 8 * lower & -kStage) == next) | (square == kTop & (column + 8 * b & -kStage) == next);
      if (needed) store<2>(pair_at(b, lower), {sums[b][2 * lower], sums[b][2 * lower + 1]});
    }
    barrier_arrive(updated_barrier(square), kSquareTeam);
    barrier_sync(solved_barrier(square), threads_at_solved(square));
  }
}

// For all workers. The solvers and the updaters have different schedulers, which warps four apart share.
__forceinline__ void factor_squares(int own_warp) {
  if (own_warp == 4) solve_gram();
  if (own_warp == 5) solve_top();
  if (own_warp % 4 >= 2) update_square(own_warp >= 4 ? kGram : kTop, own_warp % 2);
}

// Copies B for the elimination. For the four warps of a warpgroup. `top` is the panel's first row.
__forceinline__ void copy_top(int own_warp, int top) {
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    shared().inbox[1].gram.squares[kTop][8 * own_warp + i][lane()] = shared().panel.at(top + 8 * own_warp, i, lane());
  }
}
