// The serial core of a panel P with top square B, in FP32.
//
// Two warps eliminate P'P, and two take turns to make the Cholesky factor R of its pivot rows. Two more follow with
// B + D R = L U, where D holds the signs of the pivots as they come. Then Householder's R is -D R, and V is L on top
// and P inverse(U) below. The errors grow with the inverses of R and U, so both are measured.
//
// A round takes two pivots, with one barrier and one reciprocal. Adding the identity to the pivots' cell turns their
// columns into those of an inverse, in place.
#pragma once

#include <hone/approximate.cuh>

#include "resident/layout.cuh"

namespace resident {

// Bounds on the squares in the inverses, with P's columns at norm 1: on half of R's, and on eight rows of a column of
// U's. They are 16 and about 1 for orthogonal columns. The Gram matrix's error of 1e-6 then stays under the tier's.
constexpr float kMostOfRInverse = 80, kMostOfUInverse = 8;

// A column that has shrunk from its norm of about 1 still has this much weight, as its low halves underflow.
constexpr float kLeastWeight = 1.0f / 32;

__forceinline__ Cell cell_product(const Cell& a, const Cell& b) {
  return {fmaf(a[2], b[1], a[0] * b[0]), fmaf(a[3], b[1], a[1] * b[0]), fmaf(a[2], b[3], a[0] * b[2]),
          fmaf(a[3], b[3], a[1] * b[2])};
}

// x -= a b.
__forceinline__ void subtract_product(Cell& x, const Cell& a, const Cell& b) {
#pragma unroll
  for (int i = 0; i < 4; ++i) x[i] = fmaf(-a[i % 2 + 2], b[i / 2 * 2 + 1], fmaf(-a[i % 2], b[i / 2 * 2], x[i]));
}

// The 4 x 4 entries of a square that one of 64 threads has. Neighbouring lanes share their rows or their columns.
struct Patch {
  int down, across;
  Cell cells[2][2];

  // The square is stored column by column.
  __forceinline__ explicit Patch(const float (*columns)[kPitch])
      : down(threadIdx.x / 16 % 4 * 2 + lane() / 2 % 2), across(lane() / 4 % 4 * 2 + lane() % 2) {
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      const Vector<float, 4> entries = load<4>(&columns[4 * across + c][4 * down]);
#pragma unroll
      for (int i = 0; i < 4; ++i) cells[i / 2][c / 2][c % 2 * 2 + i % 2] = entries[i];
    }
  }

  __forceinline__ void add(const Patch& other) {
#pragma unroll
    for (int i = 0; i < 16; ++i) cells[i / 8][i / 4 % 2][i % 4] += other.cells[i / 8][i / 4 % 2][i % 4];
  }

  // These two take the line of cells with the number 2 pair + odd.
  __forceinline__ void hand_over_row(Line& to, int pair, int odd) const {
    if (down == pair) to.at(across, 0) = cells[odd][0], to.at(across, 1) = cells[odd][1];
  }
  __forceinline__ void hand_over_column(Line& to, int pair, int odd) const {
    if (across == pair) to.at(down, 0) = cells[0][odd], to.at(down, 1) = cells[1][odd];
  }
};

// The two warps of an elimination meet the recorder of the even or of the odd rounds.
__forceinline__ void meet_recorder(int barrier, int odd) { barrier_sync(barrier + odd, 3 * 32); }

// By two warps. The rows above the pivots go on as garbage.
__forceinline__ void eliminate_gram(Tables& tables) {
  Patch x(tables.gram);
  x.add(Patch(tables.gram + kWidth));
#pragma unroll 1
  for (int pair = 0; pair < kPairs / 2; ++pair) {
#pragma unroll
    for (int odd = 0; odd < 2; ++odd) {
      Line& rows = tables.gram_rows[pair % 2 * 2 + odd];
      x.hand_over_row(rows, pair, odd);
      meet_recorder(kCholeskyBarrier, odd);
      const Cell pivots = rows.at(pair, odd);
      Cell above[2] = {rows.at(x.across, 0), rows.at(x.across, 1)};
      const Cell mirrored[2] = {rows.at(x.down, 0), rows.at(x.down, 1)};
      const float scale = quick_inverse(fmaf(pivots[0], pivots[3], -pivots[2] * pivots[2]));
      const Cell inverse = {pivots[3] * scale, -pivots[2] * scale, -pivots[2] * scale, pivots[0] * scale};
      if (x.across == pair) above[odd][0] += 1, above[odd][3] += 1;
#pragma unroll
      for (int c = 0; c < 2; ++c) {
        const Cell multiple = cell_product(inverse, above[c]);
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          subtract_product(x.cells[i][c], {mirrored[i][0], mirrored[i][2], mirrored[i][1], mirrored[i][3]}, multiple);
        }
      }
    }
  }
}

// By a warp, for the even or the odd rounds. A lane has a column of R, and once that has ended, one of the transposed
// inverse. It returns the squares in its part of the inverse.
__forceinline__ float record_cholesky(int odd, Tables& tables, SplitSquare& r_inverse) {
  const int own = lane() / 2;
  const Vector<float, 2> unit = {lane() % 2 == 0 ? 1.0f : 0.0f, lane() % 2 == 0 ? 0.0f : 1.0f};
  float growth = 0;
#pragma unroll 1
  for (unsigned round = odd; round < kPairs; round += 2) {
    Line& rows = tables.gram_rows[round % 4];
    meet_recorder(kCholeskyBarrier, odd);
    const Cell pivots = rows.at(round / 2, odd);
    const Vector<float, 2> entries = load<2>(rows.column(lane()));
    const float first = quick_inverse_root(pivots[0]);
    const float second = quick_inverse_root(pivots[0] * fmaf(pivots[0], pivots[3], -pivots[2] * pivots[2]));
    const auto solve = [&](const Vector<float, 2>& y) {
      return Vector<float, 2>{y[0] * first, fmaf(pivots[0], y[1], -pivots[2] * y[0]) * second};
    };
    const Vector<float, 2> solved = solve(entries);
    const bool is_past = own < round, has_pivot = own == round;
    Vector<float, 2> r = {is_past ? 0 : solved[0], lane() <= 2 * round ? 0 : solved[1]};
    if (has_pivot) store(&tables.r_diagonal[round][lane() % 2 * 2], r);
    store<2>(tables.r[round].column(lane()), {r[0] + (has_pivot ? unit[0] : 0), r[1] + (has_pivot ? unit[1] : 0)});
    meet_recorder(kInverseBarrier, odd);

    const Vector<float, 2> of_inverse = is_past ? solved : has_pivot ? solve(unit) : Vector<float, 2>{};
    const SplitPair halves(of_inverse[0], of_inverse[1]);
    r_inverse.pieces[round / 4][0][lane()][round % 4] = halves.high;
    r_inverse.pieces[round / 4][1][lane()][round % 4] = halves.low;
    growth = fmaf(of_inverse[0], of_inverse[0], fmaf(of_inverse[1], of_inverse[1], growth));
  }
  return growth;
}

// Gauss-Jordan elimination of B + D R, by two warps.
__forceinline__ void invert_top(const float (*top)[kPitch], Tables& tables, Solver& solver) {
  Patch x(top);
#pragma unroll 1
  for (int pair = 0; pair < kPairs / 2; ++pair) {
#pragma unroll
    for (int odd = 0; odd < 2; ++odd) {
      const int round = 2 * pair + odd;
      Line &rows = tables.top_rows[odd], &columns = tables.top_columns[round];
      x.hand_over_row(rows, pair, odd), x.hand_over_column(columns, pair, odd);
      meet_recorder(kInverseBarrier, odd);
      const Cell b = rows.at(pair, odd), r = tables.r_diagonal[round];
      Cell above[2] = {rows.at(x.across, 0), rows.at(x.across, 1)};
      const Cell of_r[2] = {tables.r[round].at(x.across, 0), tables.r[round].at(x.across, 1)};
      const Cell beside[2] = {columns.at(x.down, 0), columns.at(x.down, 1)};

      // Before R is added, the second pivot is minor / first.
      const float first_sign = copysignf(1, b[0]);
      const float first = fmaf(first_sign, r[0], b[0]), corner = fmaf(first_sign, r[2], b[2]);
      const float minor = fmaf(b[3], first, -b[1] * corner), flip = copysignf(1, minor);
      const float scale = quick_inverse(fmaf(r[3], fabsf(first), fabsf(minor)));
      const float signs[2] = {first_sign, first_sign * flip};
      const Cell inverse = {flip * fmaf(signs[1], r[3], b[3]) * scale, -flip * b[1] * scale, -flip * corner * scale,
                            flip * first * scale};
#pragma unroll
      for (int c = 0; c < 2; ++c) {
#pragma unroll
        for (int i = 0; i < 4; ++i) above[c][i] = fmaf(signs[i % 2], of_r[c][i], above[c][i]);
        const Cell multiple = cell_product(inverse, above[c]);
#pragma unroll
        for (int i = 0; i < 2; ++i) subtract_product(x.cells[i][c], beside[i], multiple);
        if (x.down == pair) x.cells[odd][c] = multiple;
      }
      if (x.down == pair && x.across == pair) x.cells[odd][odd][0] -= 1, x.cells[odd][odd][3] -= 1;
      store<2>(&solver.sign[2 * round], {signs[0], signs[1]});
    }
  }

#pragma unroll
  for (int c = 0; c < 4; ++c) {
    const Cell &upper = x.cells[0][c / 2], &lower = x.cells[1][c / 2];
    const SplitPair pairs[2] = {{upper[c % 2 * 2], upper[c % 2 * 2 + 1]}, {lower[c % 2 * 2], lower[c % 2 * 2 + 1]}};
    auto& pieces = solver.top_inverse.pieces[x.down / 2];
    store<2>(&pieces[0][4 * x.across + c][x.down % 2 * 2], {pairs[0].high, pairs[1].high});
    store<2>(&pieces[1][4 * x.across + c][x.down % 2 * 2], {pairs[0].low, pairs[1].low});
  }
}

// A warp writes rows 8 part to 8 part + 7 of the panel's top square, which starts at `corner`, and packs those of
// inverse(U). A lane has a column, and returns the squares in its part of the inverse.
__forceinline__ float write_top(int part, Tables& tables, const Solver& solver, float unscale, SplitSquare& u_inverse,
                                float* corner, int n, float* tau) {
  const int own = lane() / 2;
  const bool odd = lane() % 2;
  Line& columns = tables.top_columns[own];
  const Cell b = columns[own], r = tables.r_diagonal[own];
  const Vector<float, 2> signs = load<2>(&solver.sign[2 * own]);

  // This lane's column of the inverse of U's diagonal cell.
  const float first = fmaf(signs[0], r[0], b[0]), first_inverse = quick_inverse(first);
  const float ratio = fmaf(signs[0], r[2], b[2]) * first_inverse;
  const float second = fmaf(-b[1], ratio, fmaf(signs[1], r[3], b[3]));
  const float lower = odd ? quick_inverse(second) : 0, upper = odd ? -ratio * lower : first_inverse;
  const float diagonal = odd ? r[3] : r[0];
  if (part == 0) tau[lane()] = fabsf(odd ? second : first) * quick_inverse(diagonal);

  float growth = 0;
#pragma unroll 2
  for (int round = 4 * part; round < 4 * part + 4; ++round) {
    const Cell beside = columns[round];
    const Vector<float, 2> of_r = load<2>(tables.r[round].column(lane())), sign = load<2>(&solver.sign[2 * round]);
    float of_inverse[2];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int row = 2 * round + i;
      const float of_l = fmaf(beside[i], upper, beside[2 + i] * lower);  // above the diagonal, of -inverse(U)
      of_inverse[i] = round < own ? -of_l : round > own ? 0 : i == 0 ? upper : lower;
      growth = fmaf(of_inverse[i] * of_inverse[i], tables.weight[row], growth);
      corner[row * n + lane()] = row > lane() ? of_l : -sign[i] * (row == lane() ? diagonal : of_r[i]) * unscale;
    }
    const SplitPair halves(of_inverse[0], of_inverse[1]);
    u_inverse.pieces[part][0][lane()][round % 4] = halves.high;
    u_inverse.pieces[part][1][lane()][round % 4] = halves.low;
  }
  return growth;
}

}  // namespace resident
