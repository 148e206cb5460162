// The serial core of a panel P with top square B: the Cholesky factor R of P'P, and L U = B - S R. S holds the signs
// that Householder would choose, which make each pivot of U at least as large as that of R.
//
// Three warps each keep a square in registers, a line in each lane: the columns of P'P, the columns of B, and the rows
// of B. For each pivot a lane hands over the first entry of its line, and takes a multiple of what a warp has handed
// over from the rest, which move up by one. So the loops stay rolled, and the last two warps supply each other.
//
// A lane whose own pivot is past goes on with a line of the identity, which becomes one of an inverse factor.
#pragma once

#include <hone/approximate.cuh>
#include <hone/math.cuh>

#include "strips/team.cuh"

enum class Role { columns_of_gram, columns_of_top, rows_of_top };
constexpr int kRoles = 3;

template <typename Real>
struct Factors {
  using Square = Real[kWidth][kWidth + 1];

  Vector<Real, kWidth> handed[3][2];  // by each role, from the entry after the pivot on. Pivots alternate
  Square r;                           // R, and under the diagonal the transpose of its inverse
  Square u;                           // U, and under the diagonal the inverse of L
  Square columns;  // row j, over U[j][j]: column j of -inverse(U) before the diagonal, and of L after it
  Real r_inverse[kWidth], u_inverse[kWidth];  // of the diagonals
  Real sign[kWidth];
  Real squared_norms[kWidth];  // of P's columns
};

// The identity is taken times this. What a line held before then vanishes in the rounding, and needs no clearing.
template <typename Real>
constexpr Real kSwampOf = sizeof(Real) == 8 ? 0x1p100 : 0x1p60;

__forceinline__ double inverse_of(double x) { return reciprocal(x); }
__forceinline__ double inverse_root_of(double x) { return reciprocal_root(x); }
__forceinline__ float inverse_of(float x) { return quick_inverse(x); }
__forceinline__ float inverse_root_of(float x) { return quick_inverse_root(x); }

// Records and hands over this lane's `entry` for pivot j, and returns the multiple that its line is to take.
template <Role kRole, typename Real>
__forceinline__ Real hand_over(Factors<Real>& f, int j, Real entry) {
  constexpr Real kSwamp = kSwampOf<Real>;
  Real& handed = f.handed[static_cast<int>(kRole)][j % 2][(lane() - j - 1) & (kWidth - 1)];
  const Real unswamp = lane() < j ? 1 / kSwamp : 1;
  if constexpr (kRole == Role::columns_of_gram) {
    const Real inverse = inverse_root_of(__shfl_sync(kFullWarp, entry, j));
    const Real multiple = handed = (lane() == j ? kSwamp : entry) * inverse;
    f.r[j][lane()] = entry * unswamp * inverse;
    f.r_inverse[j] = inverse;
    return multiple;
  } else if constexpr (kRole == Role::columns_of_top) {
    const Real pivot = __shfl_sync(kFullWarp, entry, j), sign = pivot < 0 ? 1 : -1;
    const Real inverse = inverse_of(fabs(pivot) + f.r[j][j]);  // of the size of U[j][j], whose sign is the pivot's
    entry -= sign * (lane() < j ? 0 : f.r[j][lane()]);
    const Real multiple = handed = -sign * (lane() == j ? kSwamp : entry) * inverse;
    f.u[j][lane()] = entry * unswamp;
    f.u_inverse[j] = -sign * inverse, f.sign[j] = sign;
    return multiple;
  } else {
    handed = entry;
    f.columns[j][lane()] = entry * unswamp;
    return lane() == j ? -kSwamp : entry;
  }
}

// The warps for B run one pivot behind, since they need a row of R.
template <Role kRole, typename Real>
__forceinline__ void eliminate(Factors<Real>& f) {
  constexpr bool kOfGram = kRole == Role::columns_of_gram;
  constexpr int kSupplier = kOfGram ? 0 : 3 - static_cast<int>(kRole), kStage = 8;
  const auto meet = [] { barrier_sync(1, kRoles * 32); };
  Real line[kWidth];
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    line[i] = kOfGram ? f.r[i][lane()] : kRole == Role::columns_of_top ? f.u[i][lane()] : f.u[lane()][i];
  }

  if (!kOfGram) meet();
  Real multiple = hand_over<kRole>(f, 0, line[0]);
#pragma unroll
  for (int first = 0; first < kWidth; first += kStage) {
#pragma unroll 1
    for (int j = first; j < min(first + kStage, kWidth - 1); ++j) {
      meet();
      const Vector<Real, kWidth>& handed = f.handed[kSupplier][j % 2];
#pragma unroll
      for (int i = 0; i + 1 < kWidth - first; ++i) line[i] = fma(-multiple, handed[i], line[i + 1]);
      multiple = hand_over<kRole>(f, j + 1, line[0]);
    }
  }
  if (kOfGram) meet();
}

// gram(i) and top(i) give row i of P'P and of B, in this lane's column. For each column, one of the lanes with its
// number calls with_norm(its squared norm).
template <int kWarps, typename Real, typename Gram, typename Top, typename WithNorm>
__forceinline__ void load_squares(Factors<Real>& f, Gram gram, Top top, WithNorm with_norm) {
  // The rows may lie in other blocks, so all are asked for before any is awaited.
  Real of_gram[kWidth / kWarps], of_top[kWidth / kWarps];
#pragma unroll
  for (int i = 0; i < kWidth / kWarps; ++i)
    of_gram[i] = gram(i * kWarps + warp()), of_top[i] = top(i * kWarps + warp());
#pragma unroll
  for (int i = 0; i < kWidth / kWarps; ++i)
    f.r[i * kWarps + warp()][lane()] = of_gram[i], f.u[i * kWarps + warp()][lane()] = of_top[i];
  if (lane() % kWarps == warp()) with_norm(f.squared_norms[lane()] = f.r[lane()][lane()]);
}

// Follows load_squares(). The warps without a role call meanwhile(0, 1, ...). The block meets before and after.
template <typename Real, typename Meanwhile>
__forceinline__ void factor_squares(Factors<Real>& f, Meanwhile meanwhile) {
  __syncthreads();
  const int role = uniform(warp());
  if (role == 0) eliminate<Role::columns_of_gram>(f);
  if (role == 1) eliminate<Role::columns_of_top>(f);
  if (role == 2) eliminate<Role::rows_of_top>(f);
  if (role >= kRoles) meanwhile(role - kRoles);
  __syncthreads();
}
