// The slow and sure way to T's eigenpairs: QR steps with Wilkinson's shift, in FP64. One thread makes a step's
// rotations, and then each thread applies them to its row of work.z.
#pragma once

#include "small/tridiagonal.cuh"

namespace small {

constexpr int kMostStepsPerValue = 30;  // about two are needed
constexpr double kLeastSquare = 1e-200;

// Takes one step on the last block that is not yet diagonal, and leaves its rows in `work`. They are 0 to 0 if none is.
template <int kN>
void take_qr_step(Work<kN>& work) {
  double *d = work.values, *e = work.links + 1;
  int high = work.high;
  while (high > 0 && fabs(e[high - 1]) <= kLeastLink) --high;
  int low = high;
  while (low > 0 && !(fabs(e[low - 1]) <= kLeastLink)) --low;
  work.low = low, work.high = high;
  if (high == 0) return;
  if (low > 0) e[low - 1] = 0;

  const double half = (d[high - 1] - d[high]) / 2, last = e[high - 1] * e[high - 1];
  const double squares = fma(half, half, last), root = squares * reciprocal_root(squares);
  double x = d[low] - d[high] + last * reciprocal(half + copysign(root, half)), bulge = e[low];
#pragma unroll 1
  for (int k = low; k < high; ++k) {
    const double size = x * x + bulge * bulge, inverse = reciprocal_root(size);
    const auto [c, s] = size > kLeastSquare ? Rotation{x * inverse, bulge * inverse} : Rotation{1, 0};
    work.rotations[k] = {c, s};
    if (k > low) e[k - 1] = c * x + s * bulge;
    const double gap = d[k + 1] - d[k], moved = s * (s * gap + 2 * c * e[k]);
    d[k] += moved, d[k + 1] -= moved;
    x = e[k] = c * s * gap + (c * c - s * s) * e[k];
    if (k + 1 < high) bulge = s * e[k + 1], e[k + 1] *= c;
  }
}

template <int kN>
void rotate_row(Work<kN>& work) {
  Cell* row = work.z[member<kN>()];
  double left = row[work.low].value;
#pragma unroll 1
  for (int k = work.low; k < work.high; ++k) {
    const auto [c, s] = work.rotations[k];
    const double right = row[k + 1].value;
    row[k].value = c * left + s * right;
    left = c * right - s * left;
  }
  row[work.high].value = left;
}

template <int kN>
Eigenvalue ranked_value(const Work<kN>& work, int n) {
  const int j = member<kN>();
  Eigenvalue own{work.values[j], 0};
#pragma unroll 1
  for (int k = 0; k < n; ++k) own.place += k < j ? work.values[k] <= own.value : work.values[k] < own.value;
  return own;
}

// Replaces work.z, and returns the eigenvalue of the thread's column, which is NaN if the steps run out. A team that
// does not have the `need` keeps its work.z, and gets `own` back.
template <int kN>
__forceinline__ Eigenvalue solve_by_rotations(Work<kN>& work, Band band, bool need, Eigenvalue own, int n) {
  const int i = member<kN>();
  sync_team<kN>();
  if (need) {
    work.values[i] = band.diagonal, work.links[i] = band.link;
#pragma unroll 1
    for (int j = 0; j < kN; ++j) work.z[i][j].value = i == j;
    if (i == 0) work.high = n - 1;
  }
  sync_team<kN>();

  bool busy = need;
#pragma unroll 1
  for (int step = 0; step < kMostStepsPerValue * n && any_nearby<kN>(busy); ++step) {
    if (busy && i == 0) take_qr_step(work);
    sync_team<kN>();
    busy = busy && work.high > 0;
    if (busy) rotate_row(work);
    sync_team<kN>();
  }
  return !need ? own : busy ? Eigenvalue{NAN, i} : ranked_value(work, n);
}

}  // namespace small
