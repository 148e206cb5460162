// The Householder steps, on matrices that lie in registers.
#pragma once

#include "many/columns.cuh"

// The sum of x[i] y[i] from kFirst up to kEnd, as a tree whose leaves are runs of at most kLeaf fused multiply-adds.
// A run goes upwards, since the entries near the diagonal are often the largest.
template <int kFirst, int kEnd, int kLeaf, int kRows>
__forceinline__ float tree_dot(const float (&x)[kRows], const float (&y)[kRows]) {
  if constexpr (kEnd - kFirst > kLeaf) {
    constexpr int kMiddle = (kFirst + kEnd) / 2;
    return tree_dot<kFirst, kMiddle, kLeaf>(x, y) + tree_dot<kMiddle, kEnd, kLeaf>(x, y);
  } else {
    float sum = -0.0f;  // adding it is free
#pragma unroll
    for (int i = kEnd - 1; i >= kFirst; --i) sum = fmaf(x[i], y[i], sum);
    return sum;
  }
}

// Step kFirst + step, where kFirst is a multiple of kRowLanes and `step` is less than that. The pivot is then entry
// [kLeft][kTop] of some lane, so all indices of registers are constants. The lanes that own its column get `head`.
template <typename Grid, int kFirst>
__forceinline__ void reflect_once(typename Grid::Entries& a, float& head, int step) {
  constexpr int kRows = Grid::kRows, kTop = kFirst / Grid::kRowLanes, kLeft = kFirst / Grid::kColumnLanes;
  constexpr int kSquaresLeaf = 4, kDotLeaf = 8;
  const int owner = kFirst % Grid::kColumnLanes + step;
  const bool top_is_pivot = Grid::row_lane() == step, top_is_below = Grid::row_lane() > step;

  // A short step waits mostly for shuffles, so the owners sum the column's squares before it travels. A long step saves
  // those products: the sum is the owners' dot product with u.
  constexpr bool kShort = Grid::kRowLanes > 1 && kRows - kTop <= 8;
  float below;
  if constexpr (kShort) {
    float own = tree_dot<kTop + 1, kRows, kSquaresLeaf>(a[kLeft], a[kLeft]);
    if (top_is_below) own = fmaf(a[kLeft][kTop], a[kLeft][kTop], own);
    below = pairwise<Grid::kRowLanes>([&](int row_lane) { return Grid::from_lane(own, row_lane, owner); });
  }
  const float alpha =
      Grid::kRowLanes > 1 ? Grid::from_lane(a[kLeft][kTop], step, owner) : Grid::from_column(a[kLeft][kTop], owner);

  // The dot products leave out the top row, so they need not wait for the reflection.
  float u[kRows], dots[Grid::kColumns];
#pragma unroll
  for (int i = kRows - 1; i > kTop; --i) u[i] = Grid::from_column(a[kLeft][i], owner);
  const float top = Grid::kRowLanes > 1 ? Grid::from_column(a[kLeft][kTop], owner) : 0;
  u[kTop] = top_is_below ? top : 0;
  dots[kLeft] = tree_dot<kTop + 1, kRows, kShort ? kDotLeaf : kSquaresLeaf>(u, a[kLeft]);
  if constexpr (!kShort) {
    below = Grid::from_column(dots[kLeft], owner);
    if (Grid::kRowLanes > 1) below = Grid::over_rows(fmaf(u[kTop], u[kTop], below));
  }
#pragma unroll
  for (int k = kLeft + 1; k < Grid::kColumns; ++k) dots[k] = tree_dot<kTop + 1, kRows, kDotLeaf>(u, a[k]);

  const Reflection reflection(alpha, below);
  if (top_is_pivot) u[kTop] = reflection.head;

  // The pivot's column and those on its left stay as they are. If the last lane owns it, that is all of a[kLeft].
  constexpr int kFrom = kLeft + (kFirst % Grid::kColumnLanes == Grid::kColumnLanes - 1);
#pragma unroll
  for (int k = kFrom; k < Grid::kColumns; ++k) {
    dots[k] = Grid::over_rows(fmaf(u[kTop], a[k][kTop], dots[k])) * reflection.factor;
  }
  if (Grid::column_lane() <= owner) dots[kLeft] = 0;
#pragma unroll
  for (int k = kFrom; k < Grid::kColumns; ++k) {
#pragma unroll
    for (int i = kRows - 1; i >= kTop; --i) a[k][i] = fmaf(u[i], dots[k], a[k][i]);
  }
  if (Grid::column_lane() == owner) {
    head = reflection.head;
    a[kLeft][kTop] = top_is_pivot ? reflection.beta : a[kLeft][kTop];
  }
}

// The steps from kFirst on. Those that use the same registers share their code, which spares the instruction cache.
// Columns are staged as soon as each lane has one that is done.
template <typename Grid, int kFirst = 0>
__forceinline__ void factor_from(typename Grid::Entries& a, Stage<Grid>& stage, float head = 0) {
  constexpr int kNext = kFirst + Grid::kRowLanes, kLeft = kFirst / Grid::kColumnLanes;
  constexpr int kSteps = Grid::kRowLanes - (kNext == Grid::kSize);  // the last column has nothing to zero
  if constexpr (kSteps > 0) {
#pragma unroll 1
    for (int step = 0; step < kSteps; ++step) reflect_once<Grid, kFirst>(a, head, step);
  }
  if constexpr (kNext % Grid::kColumnLanes == 0) {
    finish_columns<Grid, kLeft>(a[kLeft], head, stage);
    head = 0;
  }
  if constexpr (kNext < Grid::kSize) factor_from<Grid, kNext>(a, stage, head);
}
