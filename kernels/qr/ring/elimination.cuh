// The serial core of a panel P with top square B, in FP64.
//
// R is the Cholesky factor of P'P, and B + D R = L U, where D holds the signs of the pivots as they come. Then
// Householder's R is -D R, Y is P with B + D R on top, V = Y inverse(U), and M = inverse(R) D inverse(B + D R)'.
//
// Two warps eliminate the columns of P'P, and two follow with those of B'. Each has 16 columns, and a round takes four.
// Every lane of the warp that has those works out one entry of the inverse of their pivots' block. The tensor cores
// multiply the four columns by that, and update the others. No warp waits for one that follows it.
//
// A multiple of the identity is added to the pivots' block of P'P, so that its rows go on as those of inverse(R).
// Those of B', where the columns left of the pivots are eliminated too, then go on as rows of M. A round leaves:
//
//   table    at(pivot, spot)
//   r        right of the diagonal, R. Left of it, kMScale inverse(R)'. On it, their sum
//   found    the pivots' rows of B' as the round has found them
//   solved   the pivots' columns of (B + D R)' as the round has solved them
#pragma once

#include <hone/math.cuh>
#include <hone/mma.cuh>

#include "ring/layout.cuh"

namespace ring {

// A lane's entries of 32 x 4: those of column t, in the rows at row_spot(0) to row_spot(3).
struct Slice {
  double rows[4];

  static __forceinline__ double& entry(Seat seat, Table& table, int round, int i) {
    return (&table.rounds[round][16 * (i / 2 ^ seat.half())][0])[i % 2 * 32 + seat.lane];
  }
  __forceinline__ void read(Seat seat, Table& table, int round) {
#pragma unroll
    for (int i = 0; i < 4; ++i) rows[i] = entry(seat, table, round, i);
  }
  __forceinline__ void write(Seat seat, Table& table, int round) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) entry(seat, table, round, i) = rows[i];
  }

  // The product with 4 x 4, of which this lane gives the entry [t][g / 2].
  __forceinline__ Slice times(double entry) const {
    double sums[2][4] = {};
    mma_f64(sums[0], rows[0], rows[1], entry), mma_f64(sums[1], rows[2], rows[3], entry);
    return {sums[0][0], sums[0][2], sums[1][0], sums[1][2]};
  }
};

// A warp's four slices.
struct HalfSquare {
  double tiles[2][2][4];  // [columns / 8][rows / 16]

  __forceinline__ double& at(int slice, int eight) { return tiles[slice / 2][eight / 2][eight % 2 * 2 + slice % 2]; }

  // Takes a product from eight columns. This lane gives the entry [t][spot g] of its right operand.
  __forceinline__ void subtract_product(int eight, const Slice& left, double right) {
#pragma unroll
    for (int i = 0; i < 2; ++i) mma_f64(tiles[eight][i], left.rows[2 * i], left.rows[2 * i + 1], -right);
  }

  // Lets a loop work on either eight columns.
  __forceinline__ void exchange_eights() {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const double first = tiles[0][i / 4][i % 4];
      tiles[0][i / 4][i % 4] = tiles[1][i / 4][i % 4], tiles[1][i / 4][i % 4] = first;
    }
  }
};

// A round's first pivot has this spot, and the others follow in steps of two.
constexpr int first_spot(int round) { return round / 2 * 8 + round % 2; }

// Whether this lane's entry i of a round's slice is a pivot.
__forceinline__ bool is_pivot(Seat seat, int eight, int odd, int i) {
  return i == (eight & 1) && seat.g() == 2 * seat.t() + odd;
}

// Named barriers: a round's `r` is there, a half's signs are, and a round's `solved` is. The last four of those reuse
// the first four of `r`, which all of their warps have passed.
constexpr int r_barrier(int round) { return kFirstSpareBarrier + round; }
constexpr int r_threads(int round) { return round < kRounds / 2 ? 96 : 64; }
constexpr int signs_barrier(int half) { return r_barrier(kRounds + half); }
constexpr int solved_barrier(int round) { return r_barrier(round < kRounds / 2 ? round + 10 : round - kRounds / 2); }

// A round's block of P'P is eliminated without divisions: a step multiplies the rows under a pivot by it. So a row ends
// up scaled by the product of the pivots before it. A scale that underflows gives NaN, which the guards refuse.
struct GramBlock {
  double inverse, diagonal;  // the entries [t][g / 2] of the inverse of R's block, and [g / 2][g / 2] of that block

  __forceinline__ GramBlock(Seat seat, const Four* rows) {
    double g[kPivots + 1][kPivots], scales[kPivots];  // the lower triangle, and under it row t of the identity
#pragma unroll
    for (int i = 0; i < kPivots; ++i) {
      const Four row = rows[i];
#pragma unroll
      for (int j = 0; j <= i; ++j) g[i][j] = row[j];
      g[kPivots][i] = i == seat.t() ? 1.0 : 0.0;
    }
#pragma unroll
    for (int p = 0; p < kPivots; ++p) {
      scales[p] = p == 0 ? g[0][0] : scales[p - 1] * g[p][p];
#pragma unroll
      for (int j = p + 1; j < kPivots; ++j) {
#pragma unroll
        for (int i = j; i <= kPivots; ++i) g[i][j] = fma(-g[i][p], g[j][p], g[p][p] * g[i][j]);
      }
    }
    const int column = seat.g() >> 1;
    const double root = reciprocal_root(pick(column, scales[0], scales[1], scales[2], scales[3]));
    inverse = root * pick(column, g[4][0], g[4][1], g[4][2], g[4][3]);
    diagonal = root * pick(column, g[0][0], g[1][1], g[2][2], g[3][3]);
  }
};

// The round's columns are slice `odd` of x.
__forceinline__ void lead_gram_round(Seat seat, HalfSquare& x, int eight, int odd, Tables& tables) {
  const int round = 2 * eight + odd;
  double entry = eight & 1 ? x.at(odd, 1) : x.at(odd, 0);
  settle(entry);  // or the store would get a branch
  if ((seat.g() & 1) == odd) tables.gram_blocks[odd][seat.g() >> 1][seat.t()] = entry;
  __syncwarp();
  const GramBlock block(seat, tables.gram_blocks[odd]);

  Slice columns, r;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    columns.rows[i] = i < 2 ? x.at(odd, i) + (is_pivot(seat, eight, odd, i) ? double{kMScale} : 0) : x.at(odd, i);
  }
  r = columns.times(block.inverse);
  if (!odd) x.subtract_product(0, r, eight & 1 ? r.rows[1] : r.rows[0]);
  x.subtract_product(1, r, r.rows[1]);  // in the second eight's rounds, these columns are done with
  r.write(seat, tables.r, round);
  if (seat.lane % 8 == 0) tables.r_diagonal[round][seat.lane >> 3] = block.diagonal;
  barrier_arrive(r_barrier(round), r_threads(round));
}

// For the second half. Its top rows start as zeros instead of P'P, so they take only inverse(R) from the table.
__forceinline__ void follow_gram_round(Seat seat, HalfSquare& x, int round, Tables& tables) {
  barrier_sync(r_barrier(round), r_threads(0));
  Slice r, left;
  r.read(seat, tables.r, round);
  const double diagonal = tables.r_diagonal[round][seat.t()];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int under = column_at(8 * (i % 2) + seat.g()) - (kPivots * round + seat.t());
    left.rows[i] = i < 2 || under < 0 ? r.rows[i] : under == 0 ? r.rows[i] - diagonal : 0;
  }
  x.subtract_product(0, left, r.rows[0]), x.subtract_product(1, left, r.rows[1]);
}

// `x` is P'P.
__forceinline__ void eliminate_gram(Seat seat, HalfSquare& x, Tables& tables) {
#pragma unroll 1
  for (int round = 0; round < kRounds / 2 * seat.half(); ++round) follow_gram_round(seat, x, round, tables);
#pragma unroll 1
  for (int eight = 2 * seat.half(); eight < 2 * seat.half() + 2; ++eight) {
    lead_gram_round(seat, x, eight, 0, tables), lead_gram_round(seat, x, eight, 1, tables);
    x.exchange_eights();
  }
}

// A round's block of R.
struct BlockOfR {
  double at[kPivots][kPivots];

  __forceinline__ BlockOfR(const Tables& tables, int round, int first) {
    const Four diagonal = tables.r_diagonal[round];
#pragma unroll
    for (int j = 0; j < kPivots; ++j) {
      const Four column = tables.r.rounds[round][first + 2 * j];
#pragma unroll
      for (int i = 0; i <= j; ++i) at[i][j] = i == j ? diagonal[i] : column[i];
    }
  }
};

// A round's block of B + D R is eliminated in the same way, with row g / 2 of the identity under it and the negated
// column t beside it. That leaves an entry of the inverse in the corner.
struct TopBlock {
  double inverse;  // its entry [g / 2][t]
  Four scales;     // after each pivot. They have the signs of D

  __forceinline__ TopBlock(Seat seat, const Four* rows, const BlockOfR& r) {
    double z[kPivots + 1][kPivots + 1], scale = 1;
#pragma unroll
    for (int i = 0; i < kPivots; ++i) {
      const Four row = rows[2 * i];
#pragma unroll
      for (int j = 0; j < kPivots; ++j) z[i][j] = row[j];
      z[i][kPivots] = i == seat.t() ? -1.0 : 0.0, z[kPivots][i] = i == seat.g() >> 1 ? 1.0 : 0.0;
    }
#pragma unroll
    for (int p = 0; p < kPivots; ++p) {
      const double of_r = copysign(scale, z[p][p]);
#pragma unroll
      for (int j = p; j < kPivots; ++j) z[p][j] = fma(of_r, r.at[p][j], z[p][j]);
      scales[p] = scale *= z[p][p];
#pragma unroll
      for (int i = p + 1; i <= kPivots; ++i) {
#pragma unroll
        for (int j = p + 1; j <= kPivots; ++j) {
          const bool is_zero = p == 0 && i == kPivots && j == kPivots;
          z[i][j] = is_zero ? -z[i][p] * z[p][j] : fma(-z[i][p], z[p][j], z[p][p] * z[i][j]);
        }
      }
    }
    inverse = z[kPivots][kPivots] * reciprocal(scale);
  }
};

// Records a round's rows, which are in sixteen `sixteen` of x, and returns them as right operands. The first eight
// columns of x are those from spot 8 `front` on.
__forceinline__ Vector<double, 2> record_rows(Seat seat, HalfSquare& x, int eight, int odd, int sixteen, int front,
                                              Tables& tables) {
  Four* rows = tables.found.rounds[2 * eight + odd];
#pragma unroll
  for (int slice = 0; slice < 4; ++slice) {
    double* to = &rows[8 * (front ^ slice / 2)][0] + (2 * seat.t() + slice % 2) * kPivots + (seat.g() >> 1);
    double entry = eight & 1 ? x.at(slice, 2 * sixteen + 1) : x.at(slice, 2 * sixteen);
    settle(entry);  // or the store would get a branch
    if ((seat.g() & 1) == odd) *to = entry;
  }
  __syncwarp();
  return {(&rows[8 * front][0])[seat.lane], (&rows[8 * (front ^ 1)][0])[seat.lane]};
}

// The round's columns are slice `odd` of x. They become the solved ones, less the identity that their block becomes.
__forceinline__ void lead_top_round(Seat seat, HalfSquare& x, int eight, int odd, Tables& tables) {
  const int round = 2 * eight + odd, first = 8 * eight + odd;
  barrier_sync(r_barrier(round), r_threads(round));
  const BlockOfR block_of_r(tables, round, first);
  Vector<double, 2> rows = record_rows(seat, x, eight, odd, 0, eight, tables);
  const TopBlock block(seat, tables.found.rounds[round] + first, block_of_r);
  Slice columns;
  columns.read(seat, tables.r, round);
  const double scale = pick(seat.t(), block.scales[0], block.scales[1], block.scales[2], block.scales[3]);
  if (seat.g() == 0) tables.scales[round][seat.t()] = scale;
  if (odd && eight & 1) barrier_arrive(signs_barrier(seat.half()), 64);

#pragma unroll
  for (int i = 0; i < 4; ++i) {
    columns.rows[i] = fma(copysign(1.0, scale), columns.rows[i], x.at(odd, i));
    x.at(odd, i) = is_pivot(seat, eight, odd, i) ? -1.0 : 0.0;
  }
  if ((seat.g() & 1) == odd) rows[0] = seat.g() >> 1 == seat.t() ? -1.0 : 0.0;
  const Slice solved = columns.times(block.inverse);
  x.subtract_product(odd, solved, rows[odd]), x.subtract_product(!odd, solved, rows[!odd]);
  solved.write(seat, tables.solved, round);
  barrier_arrive(solved_barrier(round), 64);
}

__forceinline__ void follow_top_round(Seat seat, HalfSquare& x, int eight, int odd, Tables& tables) {
  const Vector<double, 2> rows = record_rows(seat, x, eight, odd, 1, 2 * seat.half(), tables);
  barrier_sync(solved_barrier(2 * eight + odd), 64);
  Slice solved;
  solved.read(seat, tables.solved, 2 * eight + odd);
  x.subtract_product(0, solved, rows[0]), x.subtract_product(1, solved, rows[1]);
}

// Turns `x` from B' into kMScale M.
__forceinline__ void eliminate_top(Seat seat, HalfSquare& x, Tables& tables) {
#pragma unroll 1
  for (int eight = 0; eight < kWidth / 8; ++eight) {
    if (eight >> 1 == seat.half()) {
      lead_top_round(seat, x, eight, 0, tables), lead_top_round(seat, x, eight, 1, tables);
      x.exchange_eights();
    } else {
      follow_top_round(seat, x, eight, 0, tables), follow_top_round(seat, x, eight, 1, tables);
    }
  }
}

__forceinline__ double pivot_of_r(const Tables& tables, int row) { return tables.r_diagonal[row >> 2][row & 3]; }

// An entry of R, on or above the diagonal.
__forceinline__ float entry_of_r(const Tables& tables, int row, int spot) {
  const Four& four = row == column_at(spot) ? tables.r_diagonal[row >> 2] : tables.r.rounds[row >> 2][spot];
  return static_cast<float>(four[row & 3]);
}

// An entry of D.
__forceinline__ float sign_of_row(const Tables& tables, int row) {
  return copysignf(1, __int_as_float(__double2hiint(tables.scales[row >> 2][row & 3])));
}

}  // namespace ring
