// The serial core of a panel P with top square B: the Cholesky factor R of P'P, and L U = B - S R. S holds the signs
// that Householder would choose, which make each pivot of U at least as large as that of R.
//
// Both are Gauss-Jordan eliminations in place, because their pivot rows and columns then hold the inverse factors too.
// Half of the block keeps each square in tensor-core sums, and the second half runs one step behind the first. A step
// takes four pivots: one warp eliminates within their rows and columns, and one product updates all the rest.
#pragma once

#include <hone/math.cuh>
#include <hone/mma.cuh>

#include "strips/team.cuh"

constexpr int kPivots = 4;

using Square = double[kWidth][kWidth + 2];

struct alignas(16) Factors {
  Square r;        // R, and under the diagonal the transpose of its inverse
  Square u;        // U, and under the diagonal the inverse of L
  Square columns;  // row j, over U[j][j]: column j of -inverse(U) before the diagonal, and of L after it
  double r_inverse[kWidth], u_inverse[kWidth];  // of the diagonals
  double sign[kWidth];
};

// Every lane works through the corner where the pivots' rows and columns cross, so none waits for another.
struct Corner {
  Vector<double, kPivots> at[kPivots];
  double own[kPivots];  // this lane's column of the pivots' rows

  __forceinline__ Corner(const Square& square, int first) {
#pragma unroll
    for (int i = 0; i < kPivots; ++i)
      at[i] = load<kPivots>(&square[first + i][first]), own[i] = square[first + i][lane()];
  }
};

__forceinline__ void finish_rows_of_r(Factors& f, int first) {
  Corner g(f.r, first);
  __syncwarp();
#pragma unroll
  for (int i = 0; i < kPivots; ++i) {
    const int j = first + i;
    const double inverse = reciprocal_root(g.at[i][i]), scaled = g.own[i] * inverse;
    f.r[j][lane()] = scaled;
    if (lane() == j) f.r_inverse[j] = inverse;
#pragma unroll
    for (int a = i + 1; a < kPivots; ++a) {
      const double multiple = g.at[i][a] * inverse;
      g.own[a] = lane() == j ? -multiple * inverse : g.own[a] - multiple * scaled;
#pragma unroll
      for (int b = a; b < kPivots; ++b) g.at[a][b] -= multiple * (g.at[i][b] * inverse);
    }
  }
}

__forceinline__ void finish_rows_of_u(Factors& f, int first) {
  Corner x(f.u, first);
  const Corner r(f.r, first);
  double across[kPivots];  // this lane's row of the pivots' columns
#pragma unroll
  for (int i = 0; i < kPivots; ++i) across[i] = f.columns[first + i][lane()];
  __syncwarp();
#pragma unroll
  for (int i = 0; i < kPivots; ++i) {
    const int j = first + i;
    const double sign = -copysign(1.0, x.at[i][i]), inverse = reciprocal(x.at[i][i] - sign * r.at[i][i]);
    const double entry = lane() >= j ? x.own[i] - sign * r.own[i] : x.own[i];
    f.u[j][lane()] = entry;
    f.columns[j][lane()] = across[i];
    if (lane() == j) f.u_inverse[j] = inverse, f.sign[j] = sign;
#pragma unroll
    for (int b = i + 1; b < kPivots; ++b) {
      const double factor = (x.at[i][b] - sign * r.at[i][b]) * inverse;
      x.own[b] = (lane() == j ? 0 : x.own[b]) - x.at[b][i] * ((lane() == j ? 1 : entry) * inverse);
      across[b] = lane() == j ? factor : across[b] - across[i] * factor;
#pragma unroll
      for (int a = i + 1; a < kPivots; ++a) x.at[a][b] -= x.at[a][i] * factor;
    }
  }
}

// A warp's kBlocks blocks of eight columns of a square.
template <int kBlocks>
struct Columns {
  double sums[kBlocks][2][4];
  int first_column;

  template <typename Visit>
  __forceinline__ void each(Visit visit) {
#pragma unroll
    for (int i = 0; i < 8 * kBlocks; ++i) {
      visit(sums[i / 8][i / 4 % 2][i % 4], i / 2 % 4 * 8 + lane() / 4,
            first_column + i / 8 * 8 + lane() % 4 * 2 + i % 2);
    }
  }

  // Hands over the rows and columns of a step's pivots. They come back as part of its update.
  __forceinline__ void give(int step, Square& rows, Square* columns) {
    each([&](double& x, unsigned row, unsigned column) {
      if (row / kPivots == step) rows[row][column] = x;
      if (column / kPivots == step && columns != nullptr) (*columns)[column][row] = x;
      if (row / kPivots == step || column / kPivots == step) x = 0;
    });
  }

  // A later pivot of the step has replaced its own row and column, so this lane's pivot leaves those alone.
  __forceinline__ void update(int step, const Square& rows, const Square& columns, const double* inverses,
                              bool scaled) {
    const int j = kPivots * step + lane() % 4, end = kPivots * (step + 1);
    const double inverse = inverses[j];
    double left[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = 8 * i + lane() / 4;
      const double multiple = columns[j][row];
      left[i] = row < j || row >= end ? multiple : row == j ? -1 : 0;
    }
#pragma unroll
    for (int b = 0; b < kBlocks; ++b) {
      const int column = first_column + 8 * b + lane() / 4;
      const double entry = rows[j][column] * (scaled ? -1 : -inverse);
      const double right = column < j || column >= end ? entry : column == j ? -inverse : 0;
      mma_f64(sums[b][0], left[0], left[1], right);
      mma_f64(sums[b][1], left[2], left[3], right);
    }
  }
};

// The rows may lie in other blocks, so each is read whole, and all are asked for before any is awaited.
template <int kMembers, typename Row>
__forceinline__ void copy_rows(Square& to, Row row) {
  double entries[kWidth / kMembers];
#pragma unroll
  for (int i = 0; i < kWidth / kMembers; ++i) entries[i] = row(i * kMembers + warp() % kMembers);
#pragma unroll
  for (int i = 0; i < kWidth / kMembers; ++i) to[i * kMembers + warp() % kMembers][lane()] = entries[i];
}

// gram(i) and top(i) give row i of P'P and of B, in this lane's column. The block meets at a barrier at the end.
template <int kThreads, typename Gram, typename Top>
__forceinline__ void factor_squares(Factors& f, Gram gram, Top top) {
  constexpr int kMembers = kThreads / 64, kSteps = kWidth / kPivots;
  const bool of_r = warp() < kMembers;
  Columns<4 / kMembers> own;
  own.first_column = warp() % kMembers * (kWidth / kMembers);
  Square& rows = of_r ? f.r : f.u;
  if (of_r) {
    copy_rows<kMembers>(f.r, gram);
  } else {
    copy_rows<kMembers>(f.u, top);
  }
  __syncthreads();
  own.each([&](double& x, int row, int column) { x = rows[row][column]; });

#pragma unroll 1
  for (int round = 0; round <= kSteps; ++round) {
    const int step = of_r ? round : round - 1;
    if (step > 0 && step < kSteps)
      own.update(step - 1, rows, of_r ? f.r : f.columns, of_r ? f.r_inverse : f.u_inverse, of_r);
    own.give(step, rows, of_r ? nullptr : &f.columns);
    __syncthreads();
    if (warp() == 0 && step < kSteps) finish_rows_of_r(f, kPivots * step);
    if (warp() == kMembers + 1 && step >= 0) finish_rows_of_u(f, kPivots * step);
    __syncthreads();
  }
}
