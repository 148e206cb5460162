// What the warps of the elimination share.
//
// They work in stages of four pivots, and keep what is left of their matrices in the sums of FP64 tensor-core products.
// A stage inverts the factors of its 4 x 4 corner. Products with those inverses give the stage's part of the factors,
// and products of these update the rest.
//
// Of eight rows or columns, the first four lie at the even places and the others at the odd ones. So the sums that hold
// a stage's columns are, as they stand, an operand of the next product. After an even and an odd stage, all sums move
// up by one block of eight.
#pragma once

#include <hone/mma.cuh>
#include <type_traits>

#include "sweep/layout.cuh"

constexpr int kHalfWidth = kWidth / 2;

// Calls stage(first pivot of the block, 0 or 1 as a type) for the stages from pivot `begin` to `end`.
template <typename Stage>
__forceinline__ void for_each_stage(int begin, int end, Stage stage) {
#pragma unroll 1
  for (int first = begin; first < end; first += 8) {
    stage(first, std::integral_constant<int, 0>());
    stage(first, std::integral_constant<int, 1>());
  }
}

// A lane's part in the stages. In each block of eight lines, it has the entry of the stage's pivot `t` in line `line`.
struct StageLane {
  const int panel;
  const int own = held_lane() & 31, g = own / 4, t = own % 4, line = g % 2 * 4 + g / 2;
  GramScratch& scratch = *held_shared(&shared().inbox[1].gram);
  double* const entries = held_shared(&scratch.factors[0][t][line]);

  // In the block that starts at `column`.
  __forceinline__ double& entry(Factor factor, int first, int odd, int column) const {
    return entries[(factor * kWidth + first + kStage * odd) * kFactorStride + column];
  }

  // The entry at row t and column g / 2 of the inverse of a factor's corner. U and L' share one operand, in which L'
  // has the lanes whose g is odd if the stage is.
  __forceinline__ double& inverse(Factor factor, int first, int odd) const {
    return scratch.inverses[factor == kOfR ? kGram : kTop][first / kStage + odd][own];
  }

  __forceinline__ void announce(Progress progress, int first, int odd) const {
    __syncwarp();
    if (own == 0) shared().progress[progress][first / kStage + odd].arrive();
  }

  __forceinline__ void await(Progress progress, int first, int odd) const {
    shared().progress[progress][first / kStage + odd].wait(panel);
  }
};

// A lane's entries of a stage's four columns, in two blocks of rows.
using Pair = Vector<double, 2>;

__forceinline__ Pair times_inverse(Pair x, double inverse, Factor factor, int odd) {
  const int parity = factor == kOfU ? 1 - odd : factor == kOfL ? odd : 0;
  double sums[4] = {};
  mma_f64(sums, x[0], x[1], inverse);
  return {sums[parity], sums[2 + parity]};
}

// Two blocks of rows in kBlocks blocks of columns.
template <int kBlocks>
struct Slab {
  double sums[kBlocks][4] = {};

  __forceinline__ Pair columns(int odd) const { return {sums[0][odd], sums[0][2 + odd]}; }

  __forceinline__ void subtract(int block, Pair left, double right) { mma_f64(sums[block], -left[0], -left[1], right); }

  // Calls entry(block of rows, column less t).
  template <typename Entry>
  __forceinline__ void fill(Entry entry) {
#pragma unroll
    for (int i = 0; i < 4 * kBlocks; ++i) sums[i / 4][i % 4] = entry(i / 2 % 2, i / 4 * 8 + i % 2 * kStage);
  }

  // As the stage of a substitution that solves X F = Y, where this is Y less what the earlier stages explain. Takes the
  // stage's columns of that, and returns those of X.
  __forceinline__ Pair substitute(const StageLane& me, Factor factor, int first, int odd, Pair y) {
    const Pair x = times_inverse(y, me.inverse(factor, first, odd), factor, odd);
    const auto update = [&](int b) {
      subtract(b, x, me.entry(factor, first, odd, first + 8 * b));
#pragma unroll
      for (int i = 0; i < 4; ++i) sums[b - odd][i] = sums[b][i];
    };
    if (!odd) update(0);
    update(1);
    if constexpr (kBlocks > 2) {
      if (first < kHalfWidth) update(2), update(3);
    }
    return x;
  }
};

__forceinline__ double times_sign_of(double x, double other) {
  return __hiloint2double(__double2hiint(x) ^ (__double2hiint(other) & INT_MIN), __double2loint(x));
}
