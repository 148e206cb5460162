// The reduction to tridiagonal form, and the way back, in FP32.
//
// A thread's row or column moves along its registers by one place in each step, as a side effect of its update. So
// register 0 always holds the step's own entry, and the loops over steps need no unrolling. They come in kStages
// widths, each of which takes the steps that it is the narrowest fit for. Sums over a vector are made by every thread
// for itself, from shared memory: that is sooner done than a tree of shuffles.
//
// The input's diagonal is kept apart, and the rows only gather the changes to it. Where it is most of the matrix, it
// would otherwise be rounded twice in every step.
#pragma once

#include <hone/approximate.cuh>

#include "small/work.cuh"

namespace small {

// A column whose tail has a smaller sum of squares is not reflected. It is far under eps, and far above underflow.
constexpr float kLeastTail = 0x1p-90f;

template <int kN, int kStages>
constexpr int kStageWidth = kN % (4 * kStages) == 0 ? kN / kStages : 4;

// A vector that is wider than this does not fit into registers beside the thread's own, and is read again at each use.
constexpr int kWidestHeld = 64;

// A sum of products in chains of at most eight. Longer ones would add latency, and drift where the terms are equal.
// The term of a reflector's head, which is the largest, is added after the total.
template <int kWidth>
struct Dot {
  static constexpr int kChains = kWidth <= 32 ? 4 : kWidth <= 64 ? 8 : 16;
  float chains[kChains] = {};

  __forceinline__ void add(int j, float x, float y) { chains[j % kChains] = fmaf(x, y, chains[j % kChains]); }

  template <int kFirst = 0, int kCount = kChains>
  __forceinline__ float total() const {
    if constexpr (kCount == 1) {
      return chains[kFirst];
    } else {
      return total<kFirst, kCount / 2>() + total<kFirst + kCount / 2, kCount / 2>();
    }
  }
};

// 2 / x, refined: an error in tau comes back four times as large in H'H.
__forceinline__ float two_over(float x) {
  const float guess = quick_inverse(x);
  return fmaf(fmaf(-x, guess, 1), 2 * guess, 2 * guess);
}

template <int kWidth, int kN>
__forceinline__ void read_again(Vector<float, kWidth>& v, const float (&tail)[kN]) {
  if constexpr (kWidth > kWidestHeld) {
    __syncwarp();  // keeps the compiler from holding on to the earlier copy
    v = load<kWidth>(tail);
  }
}

// Clears column k under its first link. row[j] is in column k + j before, and in column k + 1 + j after.
template <int kWidth, int kN>
__forceinline__ void reduce_column(Work<kN>& work, float (&row)[kN], Band& band, int k) {
  const int below = member<kN>() - k - 1, slot = below < 0 ? below + kN : below;
  if (below == -1) band.diagonal += row[0];
  const float entry = below < 0 ? 0 : row[0];
  work.tails[k][slot] = entry;
  sync_team<kN>();

  auto v = load<kWidth>(work.tails[k]);
  Dot<kWidth> squares, along;
#pragma unroll
  for (int j = 1; j < kWidth - 1; ++j) squares.add(j, v[j], v[j]), along.add(j, row[j + 1], v[j]);
  const float tail = squares.total(), first = v[0];
  const float length = copysignf(quick_root(fmaf(first, first, tail)), first), head = first + length;
  const float own_v = below == 0 ? head : entry;
  const float own_u = below < 0 ? 0 : fmaf(band.diagonal, own_v, fmaf(row[1], head, along.total()));
  work.product[slot] = own_u;
  sync_team<kN>();

  // With u = A v, H A H = A - tau v u' - tau (u - tau (u'v) v) v'.
  read_again(v, work.tails[k]);
  const auto u = load<kWidth>(work.product);
  const bool reflects = tail > kLeastTail;
  const float tau = reflects ? two_over(fmaf(head, head, tail)) : 0, u_weight = tau * own_v;
  if (below == 0) band.link = reflects ? -length : first, work.reflectors[k] = {head, tau};
  Dot<kWidth> overlap;
#pragma unroll
  for (int j = 0; j < kWidth - 1; ++j) {
    if (j > 0) overlap.add(j, u[j], v[j]);
    row[j] = fmaf(-u_weight, u[j], row[j + 1]);
  }
  const float v_weight = tau * fmaf(-fmaf(u[0], head, overlap.total()), u_weight, own_u);
  read_again(v, work.tails[k]);
#pragma unroll
  for (int j = 0; j < kWidth - 1; ++j) row[j] = fmaf(-v_weight, j == 0 ? head : v[j], row[j]);
  row[kWidth - 1] = 0;
}

template <int kWidth, int kStep, int kN>
__forceinline__ void reduce_in_stages(Work<kN>& work, float (&row)[kN], Band& band, int n) {
  constexpr int kLeft = kWidth > kStep ? kWidth - kStep : 2;
#pragma unroll 1
  for (int k = max(n - kWidth, 0); k < n - kLeft; ++k) reduce_column<kWidth>(work, row, band, k);
  if constexpr (kWidth > kStep) reduce_in_stages<kWidth - kStep, kStep>(work, row, band, n);
}

// Returns the thread's row of T, which is zero from row n on, and leaves the reflectors in `work`.
template <int kN, int kStages>
__forceinline__ Band reduce(Work<kN>& work, float (&row)[kN], float diagonal, int n) {
  Band band{diagonal, 0};
  reduce_in_stages<kN, kStageWidth<kN, kStages>>(work, row, band, n);
  const int corner = max(n - 2, 0);
  if (member<kN>() == corner) band.diagonal += row[0];
  if (member<kN>() == corner + 1) band = {diagonal + row[1], row[0]};
  return band;
}

// Applies reflector k. column[j] is in row k + 1 + j before, and in row k + j after.
template <int kWidth, int kN>
__forceinline__ void reflect_column(const Work<kN>& work, float (&column)[kN], int k) {
  const Reflector reflector = work.reflectors[k];
  auto v = load<kWidth>(work.tails[k]);
  Dot<kWidth> overlap;
#pragma unroll
  for (int j = kWidth - 2; j > 0; --j) overlap.add(j, column[j], v[j]);
  const float weight = reflector.tau * fmaf(column[0], reflector.head, overlap.total());
  read_again(v, work.tails[k]);
#pragma unroll
  for (int j = kWidth - 2; j >= 0; --j) column[j + 1] = fmaf(-weight, j == 0 ? reflector.head : v[j], column[j]);
  column[0] = work.z[k][member<kN>()].value;
}

template <int kWidth, int kStep, int kN>
__forceinline__ void reflect_in_stages(const Work<kN>& work, float (&column)[kN], int n) {
  constexpr int kDone = kWidth > kStep ? kWidth - kStep : 2;
  if constexpr (kWidth > kStep) reflect_in_stages<kWidth - kStep, kStep>(work, column, n);
#pragma unroll 1
  for (int k = n - kDone - 1; k >= max(n - kWidth, 0); --k) reflect_column<kWidth>(work, column, k);
}

// Gives each thread H times its column of work.z.
template <int kN, int kStages>
__forceinline__ void reflect_back(const Work<kN>& work, float (&column)[kN], int n) {
  const int corner = max(n - 2, 0);
#pragma unroll
  for (int j = 0; j < kN; ++j) column[j] = j < 2 && j < n ? work.z[corner + j][member<kN>()].value : 0;
  reflect_in_stages<kN, kStageWidth<kN, kStages>>(work, column, n);
}

}  // namespace small
