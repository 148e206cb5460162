// Warps that follow the elimination stage by stage, and make from its factors what the rest of the panel needs.
#pragma once

#include <hone/math.cuh>

#include "sweep/stages.cuh"

// Limits the squared Frobenius norm of inverse(U), with its rows weighted by the norms of P's columns. FP64's rounding
// of the Gram matrix grows by the norm's square, and that of the corners' inverses at worst by its cube. Both then stay
// under FP32's eps.
constexpr int kGrowthLimit = 1000 * 1000;

// The Gram matrix takes a zero for 2^-127, so no column counts as smaller than this.
constexpr double kLeastSquares = 0x1p-120;

// A reflector that only changes its pivot's sign has tau = 2. If nothing is under the pivot, LAPACK makes none. Only
// the plain method can tell, so it gets the panels that come this close.
constexpr double kLargestTau = 2 - 1e-8;

// Makes 16 rows of inverse(U), from row `begin` on, and measures them.
__forceinline__ void follow_with_inverse(int panel, int begin) {
  const StageLane me{panel};
  const int row = begin + me.g;
  double* const place = held_shared(&shared().results.u_inverse[me.t][row]);
  Slab<4> rest;
  rest.fill([&](int block, int column) { return column / 8 == block && column % 8 + me.t == me.g; });
  double squares[2] = {};
  for_each_stage(begin, kWidth, [&](int first, auto odd) {
    me.await(kRowsOfAll, first, odd);
    const Pair x = rest.substitute(me, kOfU, first, odd, rest.columns(odd));
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      place[(first + kStage * odd) * kResultStride + 8 * i] = x[i] * kUndoWidenLow;
      squares[i] = fma(x[i], x[i], squares[i]);
    }
  });

  const auto growth = [&](int i) { return (me.scratch.total(row + 8 * i, row + 8 * i) + kLeastSquares) * squares[i]; };
  const float capped = fminf(static_cast<float>(growth(0) + growth(1)), 2 * kGrowthLimit);  // also if it is NaN
  const int sum = __reduce_add_sync(kFullWarp, static_cast<int>(capped));
  shared().objections[begin / kHalfWidth] = sum;
}

// Makes 16 rows of T = U inverse(R) S inverse(L'), from row `begin` on. What lies under the diagonal means nothing.
__forceinline__ void follow_with_t(int panel, int begin) {
  const StageLane me{panel};
  const int row = begin + me.g;
  const double* const of_u = held_shared(&me.scratch.factors[kOfU][row][me.t]);
  float* const place = held_shared(&shared().results.t[row][me.t]);
  Slab<4> for_r, for_l;
  for_each_stage(begin, kWidth, [&](int first, auto odd) {
    const int column = first + kStage * odd;
    me.await(kRowsOfAll, first, odd);
    const double pivot = me.scratch.factors[kOfU][column + me.t][column + me.t];
    Pair x = for_r.columns(odd);
#pragma unroll
    for (int i = 0; i < 2; ++i) x[i] += row + 8 * i <= column + me.t ? of_u[8 * i * kFactorStride + column] : 0;
    x = for_r.substitute(me, kOfR, first, odd, x);
#pragma unroll
    for (int i = 0; i < 2; ++i) x[i] = for_l.columns(odd)[i] + times_sign_of(x[i], pivot);
    x = for_l.substitute(me, kOfL, first, odd, x);
#pragma unroll
    for (int i = 0; i < 2; ++i) place[8 * i * kResultStride + column] = static_cast<float>(x[i]);
  });
}

// Rounds the top square of the result, which is -S R with L under it, and makes tau.
__forceinline__ void follow_with_top(int panel) {
  const StageLane me{panel};
  const auto& factors = me.scratch.factors;
  auto& top = shared().results.top;
  const double *line = held_shared(&factors[0][0][me.own]), *pivot = held_shared(&factors[kOfU][0][0]);
  float *in_row = held_shared(&top[0][me.own]), *in_column = held_shared(&top[me.own][0]);
#pragma unroll 1
  for (int first = 0; first < kWidth; first += kStage) {
    me.await(kRowsOfAll, first, 0);
    float of_r[kStage], of_l[kStage];
#pragma unroll
    for (int i = 0; i < kStage; ++i) {
      const auto entry = [&](Factor factor) { return line[(factor * kWidth + i) * kFactorStride]; };
      of_r[i] = -static_cast<float>(times_sign_of(entry(kOfR), pivot[i * (kFactorStride + 1)]));
      of_l[i] = static_cast<float>(entry(kOfL));
    }
#pragma unroll
    for (int i = 0; i < kStage; ++i) {
      if (me.own >= first + i) in_row[i * kResultStride] = of_r[i];
      if (me.own > first + i) in_column[i] = of_l[i];
    }
    line += kStage * kFactorStride, pivot += kStage * (kFactorStride + 1);
    in_row += kStage * kResultStride, in_column += kStage;
  }

  const bool last = panel == kPanels - 1 && me.own == kWidth - 1;  // column of the matrix, which has no reflector
  const double ratio = fabs(factors[kOfU][me.own][me.own]) * reciprocal(factors[kOfR][me.own][me.own]);
  const double tau = ratio * !last;
  top[me.own][me.own] *= last ? -1 : 1;
  shared().tau[me.own] = static_cast<float>(tau);
  const bool doubtful = __any_sync(kFullWarp, tau > kLargestTau);
  shared().objections[2] = doubtful ? 2 * kGrowthLimit : 0;
}

// Whether the factors will do. For a whole warp, once the followers have judged them.
__forceinline__ bool factors_are_tame() {
  const int* objections = shared().objections;
  return __all_sync(kFullWarp, objections[0] + objections[1] + objections[2] <= kGrowthLimit);
}
