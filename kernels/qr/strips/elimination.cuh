// The serial core of a panel P with top square B: the Cholesky factor R of P'P, and L U = B - S R. S holds the signs
// that Householder would choose, which make each pivot of U at least as large as that of R.
//
// Both are Gauss-Jordan eliminations in place, because their pivot rows and columns then hold the inverse factors too.
// Half of the block takes each, with a column in each lane, and the second runs one step behind the first.
#pragma once

#include <hone/math.cuh>

#include "strips/team.cuh"

using Square = double[kWidth][kWidth + 2];

struct alignas(16) Factors {
  Square r;        // R, and under the diagonal the transpose of its inverse
  Square u;        // U, and under the diagonal the inverse of L
  Square columns;  // row j, over U[j][j]: column j of -inverse(U) before the diagonal, and of L after it
  double r_columns[2][kWidth], r_rows[2][kWidth], u_rows[2][kWidth];  // pivots on their way between warps
  double r_inverse[kWidth], u_inverse[kWidth];                        // of the diagonals
  double sign[kWidth];
};

template <int kThreads>
__forceinline__ void end_step() {
  barrier_sync(1, kThreads);
}

// Warp `member` of its half has kRows rows in x. scale_row(j, pivot, entry, owned) returns the pivot row's entry over
// the pivot, and in lane j the inverse of the pivot.
template <int kThreads, int kRows, int kKept, int kStride, typename ScaleRow>
__forceinline__ void eliminate(double (&x)[kRows], int member, double (&rows)[2][kWidth],
                               double (&columns)[kKept][kStride], ScaleRow scale_row) {
#pragma unroll 1
  for (int owner = 0; owner < kWidth / kRows; ++owner) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const int j = owner * kRows + i;
      double* const column = &columns[kKept == 2 ? i % 2 : j][member * kRows];
      if (member == owner) rows[i % 2][lane()] = x[i];
      if (lane() == j) {
#pragma unroll
        for (int k = 0; k < kRows; k += 2) store<2>(column + k, {x[k], x[k + 1]});
      }
      end_step<kThreads>();
      const double pivot = rows[i % 2][j], entry = rows[i % 2][lane()];
      const Vector<double, kRows> multiples = load<kRows>(column);
      const double factor = scale_row(j, pivot, entry, member == owner);
#pragma unroll
      for (int k = 0; k < kRows; ++k) x[k] = (lane() == j ? 0 : x[k]) - multiples[k] * factor;
      if (member == owner) x[i] = factor;
    }
  }
}

// gram(i) and top(i) give row i of P'P and of B, in this lane's column. The block meets at a barrier at the end.
template <int kThreads, typename Gram, typename Top>
__forceinline__ void factor_squares(Factors& f, Gram gram, Top top) {
  constexpr int kMembers = kThreads / 64, kRows = kWidth / kMembers;
  const int member = warp() % kMembers;
  double x[kRows];
  if (warp() < kMembers) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) x[i] = gram(member * kRows + i);
    eliminate<kThreads>(x, member, f.r_rows, f.r_columns, [&](int j, double pivot, double entry, bool owned) {
      const double inverse = reciprocal_root(pivot), scaled = entry * inverse;
      if (owned) f.r[j][lane()] = scaled;
      if (owned && lane() == j) f.r_inverse[j] = inverse;
      return (lane() == j ? inverse : scaled) * inverse;
    });
    end_step<kThreads>();
  } else {
#pragma unroll
    for (int i = 0; i < kRows; ++i) x[i] = top(member * kRows + i);
    end_step<kThreads>();
    eliminate<kThreads>(x, member, f.u_rows, f.columns, [&](int j, double alpha, double entry, bool owned) {
      const double sign = -copysign(1.0, alpha), inverse = reciprocal(alpha - sign * f.r[j][j]);
      if (lane() >= j) entry -= sign * f.r[j][lane()];
      if (owned) f.u[j][lane()] = entry;
      if (owned && lane() == j) f.u_inverse[j] = inverse, f.sign[j] = sign;
      return (lane() == j ? 1 : entry) * inverse;
    });
  }
  __syncthreads();
}
