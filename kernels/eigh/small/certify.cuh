// Proves that a team's eigenpairs are accurate and orthogonal, after a small correction if need be.
//
// Unit vectors y and z with the residuals r and s, for the values x and w, have |y'z| <= (r + s) / |x - w|. So the
// largest residual gives a reach beyond which products are under eps. Those within it are measured, and if they are
// small, one pass of Gram and Schmidt leaves only their squares. It adds no more than r + s to a residual.
#pragma once

#include "small/work.cuh"

namespace small {

constexpr float kWalkRounding = 0x1p-49f;  // what FP64's rounding adds to a residual
constexpr float kMostResidual = 0x1p-30f;
constexpr float kReach = 0x1p24f;                // 2 / eps
constexpr float kLeastProduct = 0x1p-24f;        // that is worth removing
constexpr float kMostProductSquares = 0x1p-30f;  // summed for one vector

template <int kN>
__forceinline__ float column_product(const Work<kN>& work, int other, int n) {
  float sums[2] = {};
#pragma unroll 1
  for (int first = 0; first < n; first += kChunk<kN>) {
#pragma unroll
    for (int i = 0; i < kChunk<kN>; ++i) {
      sums[i % 2] = fmaf(work.z[first + i][member<kN>()].value, work.z[first + i][other].value, sums[i % 2]);
    }
  }
  return sums[0] + sums[1];
}

// Takes `weight` times another column, as it was before this call, from each thread's own.
template <int kN>
__forceinline__ void subtract_column(Work<kN>& work, int other, float weight, int n) {
#pragma unroll 1
  for (int first = 0; first < n; first += kChunk<kN>) {
    float entries[kChunk<kN>];
#pragma unroll
    for (int i = 0; i < kChunk<kN>; ++i) entries[i] = work.z[first + i][other].value;
    sync_team<kN>();
#pragma unroll
    for (int i = 0; i < kChunk<kN>; ++i) {
      if (weight != 0) work.z[first + i][member<kN>()].value -= weight * entries[i];
    }
  }
  sync_team<kN>();
}

// Whether the team's `value`s ascend and are, with work.z, a result. No NaN passes. A team that is not `wanted` fails.
template <int kN>
__forceinline__ bool certify(Work<kN>& work, double value, float residual, bool wanted, int n) {
  const int j = member<kN>();
  work.values[j] = value;
  sync_team<kN>();
  const bool ascends = j == 0 || value >= work.values[j - 1];
  const float worst = team_largest<kN>(wanted && ascends ? residual : NAN) + kWalkRounding;
  const bool accurate = worst <= kMostResidual;

  float squares = 0;
#pragma unroll 1
  for (int distance = 1;; ++distance) {
    const int other = max(j - distance, 0);
    const bool close = accurate && distance <= j && j < n && value - work.values[other] <= kReach * worst;
    if (!any_nearby<kN>(close)) break;
    const float product = column_product(work, other, n);
    const float weight = !close || fabsf(product) <= kLeastProduct ? 0 : product;
    squares = fmaf(weight, weight, squares);
    if (any_nearby<kN>(weight != 0)) subtract_column(work, other, weight, n);
  }
  return team_all<kN>(accurate && squares <= kMostProductSquares);
}

}  // namespace small
