// The slow path, for matrices with an ill-conditioned panel.
#pragma once

#include <hone/math.cuh>
#include <hone/reduce.cuh>

#include "cluster/blocks.cuh"
#include "reflector.cuh"

// Factors any matrix in shared memory, a column at a time.
// Each column ends with the inverse of its scale.
template <int kN, int kWarps>
__forceinline__ void factor_plainly(const float* a, float* h, float* tau, float (&columns)[kN][kN + 1], int warp) {
  constexpr int kRows = (kN + 31) / 32;
  for (int i = threadIdx.x; i < kN * kN; i += 32 * kWarps) columns[i % kN][i / kN] = a[i];
  __syncthreads();
#pragma unroll 1
  for (int k = warp; k < kN; k += kWarps) {
    float largest = 0;
    for (int row = lane(); row < kN; row += 32) largest = fmaxf(largest, fabsf(columns[k][row]));
    const PowerOfTwo power = normalizer<6>(warp_reduce(largest, Max()));
    for (int row = lane(); row < kN; row += 32) columns[k][row] *= power.scale;
    if (lane() == 0) columns[k][kN] = power.unscale;
  }
#pragma unroll 1
  for (int j = 0; j < kN; ++j) {
    __syncthreads();
    float v[kRows], below = 0;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const int row = 32 * i + lane();
      v[i] = row > j && row < kN ? columns[j][row] : 0;
      below += v[i] * v[i];
    }
    const Reflector reflector(columns[j][j], warp_reduce(below));
#pragma unroll
    for (int i = 0; i < kRows; ++i) v[i] = 32 * i + lane() == j ? 1 : v[i] * reflector.shrink;
#pragma unroll 1
    for (int k = j + 1 + warp; k < kN; k += kWarps) {
      float x[kRows], product = 0;
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        x[i] = 32 * i + lane() < kN ? columns[k][32 * i + lane()] : 0;
        product += x[i] * v[i];
      }
      const float weight = reflector.tau * warp_reduce(product);
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        if (32 * i + lane() < kN) columns[k][32 * i + lane()] = x[i] - weight * v[i];
      }
    }
    if (const int row = threadIdx.x; row < kN) {
      const float entry = row == j ? reflector.beta : columns[j][row];
      h[row * kN + j] = entry * (row > j ? reflector.shrink : columns[j][kN]);
      if (row == j) tau[j] = reflector.tau;
    }
  }
}
