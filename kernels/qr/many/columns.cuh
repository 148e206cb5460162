// A column's way into the registers and out of them.
#pragma once

#include <hone/math.cuh>

#include "many/reflection.cuh"
#include "many/stage.cuh"
#include "pairwise.cuh"

// Scales each column by a power of two. That is exact, and changes only that column of R.
template <typename Grid>
__forceinline__ void take_columns(typename Grid::Entries& a, Stage<Grid>& stage) {
  ColumnNote notes[Grid::kColumns];
#pragma unroll
  for (int k = 0; k < Grid::kColumns; ++k) {
#pragma unroll
    for (int i = 0; i < Grid::kRows; ++i) a[k][i] = stage.entry(k, i);
    const auto entry = [&](int i) { return a[k][i]; };
    const float largest = pairwise<Grid::kRows>([&](int i) { return fabsf(a[k][i]); }, Max());
    const PowerOfTwo power = normalizer<kScaledTo>(Grid::over_rows(largest, Max()));
#pragma unroll
    for (int i = 0; i < Grid::kRows; ++i) a[k][i] *= power.scale;
    notes[k] = {Grid::over_rows(pairwise_dot<Grid::kRows>(entry, entry)), power.unscale};
  }
#pragma unroll
  for (int k = 0; k < Grid::kColumns; ++k) {
    if (Grid::row_lane() == 0) stage.note(k) = notes[k];
  }
  __syncwarp();
}

// Reflectors keep a column's norm, but rounding need not, and in a run of like steps its errors add up. Given the sums
// of the column's squares, this is the multiple of itself that gives it back its norm.
__forceinline__ float restoring_gain(float before, float after) {
  const bool drifted = fabsf(before - after) > 2 * FLT_EPSILON * after;  // by more than the sums' own errors
  return drifted ? 0.5f * (before - after) * quick_inverse(after) : 0;
}

// Stages the lanes' columns kColumn, whose reflections are done: R with the norm and the scale of A, v, and tau.
// `head` is that of the lane's own column's reflection.
template <typename Grid, int kColumn>
__forceinline__ void finish_columns(const float (&x)[Grid::kRows], float head, Stage<Grid>& stage) {
  // All lanes have R in their rows before kMixed, and v from kBelow.
  constexpr int kSquare = Grid::kColumnLanes / Grid::kRowLanes, kMixed = kColumn * kSquare, kBelow = kMixed + kSquare;
  const auto in_r = [](int i) { return i < kMixed || (i < kBelow && Grid::row(i) <= Grid::column(kColumn)); };
  const auto of_r = [&](int i) { return in_r(i) ? x[i] : 0; };

  const ColumnNote note = stage.note(kColumn);
  const float gain = restoring_gain(note.squares, Grid::over_rows(pairwise_dot<kBelow>(of_r, of_r)));
  const float shrink = head == 0 ? 0 : refined_inverse(head);
  double tail = -0.0;  // adding it is free
#pragma unroll
  for (int i = 0; i < Grid::kRows; ++i) {
    const float v = x[i] * shrink;
    stage.entry(kColumn, i) = in_r(i) ? fmaf(x[i], gain, x[i]) * note.unscale : v;
    const double wide = in_r(i) ? 0 : v;
    if ((i + 1) * Grid::kRowLanes > kColumn * Grid::kColumnLanes + 1) tail = fma(wide, wide, tail);  // some lane has v
  }
  const float tau = fitted_tau(Grid::over_rows(tail));
  if (Grid::row_lane() == 0) stage.tau(kColumn) = head == 0 ? 0 : tau;
}
