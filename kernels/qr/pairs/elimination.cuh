// The serial core of a panel P with top square B: the Cholesky factor R of P'P, and L U = B - S R. S holds the signs
// that Householder would choose, which make each pivot of U at least as large as that of R. Both blocks do all of it.
//
// The squares are eliminated in stages of four pivots, B's one stage behind. For each, a solver warp does the stage's
// rows and columns, with one of each in a lane. Every lane works out the 4 x 4 corner by itself, so the pivots wait for
// no shuffle. Two more warps keep half of the square each in registers, and update it on the tensor cores.
//
// A row or column whose own pivot is past goes on as one of the identity, and so becomes one of an inverse factor.
#pragma once

#include <hone/approximate.cuh>
#include <hone/math.cuh>
#include <hone/mma.cuh>

#include "pairs/results.cuh"

// The Gram matrix's rounding, times the square of this, stays far under the tier's bound.
constexpr float kGrowthLimit = 1e4f;

// A column with a larger tau may be zero under its pivot, and then must get tau = 0.
constexpr double kLargestTau = 2 - 0x1p-24;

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

// x times the sign of y.
__forceinline__ double times_sign(double x, double y) {
  return __longlong_as_double(__double_as_longlong(x) ^ __double_as_longlong(y) & int64_t{1} << 63);
}

// Within a stage nothing is divided: a pivot multiplies all that follows it, and `scale` is the product of those so
// far. So the four roots run side by side. If `scale` underflows, the result is NaN, as after any other breakdown.
__forceinline__ void solve_gram(const Panel& panel) {
  GramScratch& scratch = *held_shared(&panel.spare.scratch);
  Factors& f = *held_shared(&factoring().factors);
  const int own = held_lane();
#pragma unroll 1
  for (int first = 0; first < kWidth; first += kStage) {
    Corner corner;
    double column[kStage], scale = 1;
    Vector<double, kStage> diagonal;
    read_stage(scratch.squares[kGram], first, own, corner, column);
#pragma unroll
    for (int j = 0; j < kStage; ++j) {
      const double pivot = corner[j][j];
      column[j] = fma(scale, own == first + j ? kSwamp : 0, column[j]);
      const double inverse = reciprocal_root(scale *= pivot);
      f.row(kOfR, first, j)[own] = column[j] * inverse;
      diagonal[j] = pivot * inverse;
#pragma unroll
      for (int i = j + 1; i < kStage; ++i) {
#pragma unroll
        for (int k = i; k < kStage; ++k) corner[i][k] = fma(pivot, corner[i][k], -corner[j][i] * corner[j][k]);
        column[i] = fma(pivot, column[i], -corner[j][i] * column[j]);
      }
    }
    store(&f.diagonals[kOfR][first], diagonal);
    barrier_arrive(solved_barrier(kGram), threads_at_solved(kGram));
    if (first + kStage < kWidth) barrier_sync(updated_barrier(kGram), kSquareTeam);
  }
}

// The factors' error grows as the square of inverse(U). So each column of that, its rows weighted by the norms of P's
// columns, must sum to at most the limit. In a matrix's last column it spoils only R's last entry, and so counts in
// proportion to that. `norm` is that of this lane's column. NaN fails.
__forceinline__ bool columns_are_tame(Factors& f, float norm, bool is_last_column) {
  const double* column = f.row(kOfL, 0, lane());
  float growth = 0;
#pragma unroll 4
  for (int i = 0; i < kWidth; ++i) {
    const float term = __shfl_sync(kFullWarp, norm, i) * static_cast<float>(fabs(column[i]) * kUnswamp);
    growth += i <= lane() ? term : 0;
  }
  const float weight = is_last_column ? static_cast<float>(f.diagonals[kOfR][lane()]) * quick_inverse(norm) : 1;
  return __all_sync(kFullWarp, growth * growth * weight <= kGrowthLimit * kGrowthLimit);
}

// Tells whether the factors will do. `row_sum` is over this lane's row of inverse(U).
__forceinline__ bool is_tame(Factors& f, float norm, float row_sum, bool is_last_column) {
  const bool may_be_zero = fabs(f.diagonals[kOfU][lane()]) > kLargestTau * f.diagonals[kOfR][lane()];
  if (__any_sync(kFullWarp, may_be_zero && !is_last_column)) return false;

  // Most panels pass with all their columns together, which is quicker to find.
  const float growth = norm * row_sum, counted = growth <= kGrowthLimit ? growth + 1 : 2 * kGrowthLimit;
  return __reduce_add_sync(kFullWarp, static_cast<unsigned>(counted)) <= kGrowthLimit ||
         columns_are_tame(f, norm, is_last_column);
}

__forceinline__ void solve_top(const Panel& panel) {
  GramScratch& scratch = *held_shared(&panel.spare.scratch);
  Factors& f = *held_shared(&factoring().factors);
  const int own = held_lane();
  const double squared_norm = scratch.squares[kGram][own][own];
  const float norm = static_cast<float>(squared_norm * reciprocal_root(squared_norm));
  double row_sum = 0;
#pragma unroll 1
  for (int first = 0; first < kWidth; first += kStage) {
    barrier_sync(solved_barrier(kGram), threads_at_solved(kGram));
    Corner r;
    double own_r[kStage], identity[kStage];
#pragma unroll
    for (int j = 0; j < kStage; ++j) {
      r[j] = load<kStage>(f.row(kOfR, first, j) + first), r[j][j] = f.diagonals[kOfR][first + j];
      identity[j] = own == first + j ? kSwamp : 0;
      const double entry = f.row(kOfR, first, j)[own];
      own_r[j] = own > first + j ? entry : identity[j];
    }
    if (first > 0) barrier_sync(updated_barrier(kTop), kSquareTeam);

    // Until they are stored, a pivot's row of U and its column of L are both taken times its sign.
    Corner corner;
    double column[kStage];
    read_stage(scratch.squares[kTop], first, own, corner, column);
    Vector<double, kStage> row = load<kStage>(&scratch.squares[kTop][own][first]);
#pragma unroll
    for (int j = 0; j < kStage; ++j) {
      const double pivot = corner[j][j], sign = copysign(1.0, pivot), size = fabs(pivot) + r[j][j];
      const double inverse = reciprocal(size);
#pragma unroll
      for (int k = j + 1; k < kStage; ++k) corner[j][k] = fma(sign, corner[j][k], r[j][k]);
      const double own_u = fma(sign, column[j], own_r[j]), own_l = (row[j] - identity[j]) * inverse;
      f.row(kOfU, first, j)[own] = times_sign(own_u, pivot);
      f.diagonals[kOfU][first + j] = copysign(size, pivot);
      f.row(kOfL, first, j)[own] = row[j] = times_sign(own_l, pivot);
#pragma unroll
      for (int i = j + 1; i < kStage; ++i) {
        const double l = corner[i][j] * inverse;
#pragma unroll
        for (int k = j + 1; k < kStage; ++k) {
          const bool next_pivot = i == j + 1 && k == i;  // which takes a shorter way from the reciprocal
          corner[i][k] = next_pivot ? fma(-corner[i][j] * corner[j][k], inverse, corner[i][k])
                                    : fma(-l, corner[j][k], corner[i][k]);
        }
        column[i] = fma(-l, own_u, column[i]);
        row[i] = fma(-own_l, corner[j][i], row[i]);
      }
    }
    barrier_arrive(solved_barrier(kTop), threads_at_solved(kTop));
#pragma unroll
    for (int j = 0; j < kStage; ++j) row_sum = fma(fabs(row[j]), own <= first + j ? kUnswamp : 0, row_sum);
  }
  __syncwarp();

  // A matrix's last column needs no reflector, so its change of sign is taken back.
  const bool is_last_column = panel.is_last() && own == kWidth - 1;
  shared().tame = is_tame(f, norm, static_cast<float>(row_sum), is_last_column);
  if (is_last_column) f.diagonals[kOfU][own] = -f.diagonals[kOfU][own];
}

// Keeps the upper or lower `half` of a square up to date.
__forceinline__ void update_square(const Panel& panel, int square, int half) {
  constexpr int kBlocks = kWidth / 8, kStageStride = kStage * Factors::kStride;
  const int own = held_lane(), g = own / 4, t = own % 4, row = half * 16 + g, column = 2 * t;
  double* const place = held_shared(&panel.spare.scratch.squares[square][row][column]);
  const double* left = held_shared(factoring().factors.row(square == kGram ? kOfR : kOfL, 0, t) + row);
  const double* right = held_shared(factoring().factors.row(square == kGram ? kOfR : kOfU, 0, t) + g);
  const auto pair_at = [&](int b, int lower) { return place + 8 * lower * kWorkingStride + 8 * b; };

  // A byte for each stage, with a bit for each pair of sums that its solver needs: those in its rows, and for B also
  // those in its columns.
  uint64_t needed = 0;
#pragma unroll
  for (int i = 0; i < 2; ++i) needed |= uint64_t{0x55} << i << (row + 8 * i) / kStage * 8;
#pragma unroll
  for (int b = 0; b < kBlocks; ++b) needed |= uint64_t{square == kTop ? 3u : 0} << 2 * b << (2 * b + t / 2) * 8;

  double sums[kBlocks][4];
  barrier_sync(solved_barrier(square), threads_at_solved(square));
#pragma unroll
  for (int i = 0; i < 4 * kBlocks; ++i) sums[i / 4][i % 4] = load<2>(pair_at(i / 4, i / 2 % 2))[i % 2];
#pragma unroll 1
  for (int next = kStage; next < kWidth; next += kStage, left += kStageStride, right += kStageStride) {
#pragma unroll
    for (int b = 0; b < kBlocks; ++b) mma_f64(sums[b], -left[0], -left[8], right[8 * b]);
    const unsigned bits = needed >>= 8;
#pragma unroll
    for (int i = 0; i < 2 * kBlocks; ++i) {
      if (bits >> i & 1) store<2>(pair_at(i / 2, i % 2), {sums[i / 2][i % 2 * 2], sums[i / 2][i % 2 * 2 + 1]});
    }
    barrier_arrive(updated_barrier(square), kSquareTeam);
    barrier_sync(solved_barrier(square), threads_at_solved(square));
  }
}

// For all workers. The solvers and the updaters have different schedulers, which warps four apart share.
__forceinline__ void factor_squares(const Panel& panel, int own_warp) {
  if (own_warp == 4) solve_gram(panel);
  if (own_warp == 5) solve_top(panel);
  if (own_warp % 4 >= 2) update_square(panel, own_warp >= 4 ? kGram : kTop, own_warp % 2);
}
