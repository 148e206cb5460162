// Factors again, in FP32, the matrices that the FP16 kernel may have got wrong.
#pragma once

#include <hone/math.cuh>
#include <hone/reduce.cuh>

#include "halves/guard.cuh"

constexpr int kRepairThreads = 512, kLaneRows = kN / 32;

// By one warp, which holds column j in x. Leaves the column of h in x, and the whole vector in v.
__forceinline__ void make_reflector(float (&x)[kLaneRows], int j, float* v, float* tau) {
  const int lane = threadIdx.x % 32;
  float alpha = 0, below = 0;
#pragma unroll
  for (int i = 0; i < kLaneRows; ++i) {
    if (32 * i + lane == j) alpha = x[i];
    if (32 * i + lane > j) below += x[i] * x[i];
  }
  alpha = warp_reduce(alpha), below = warp_reduce(below);
  const bool identity = below < 1e-30f;  // of a column whose largest entry was near 1
  const float beta = identity ? alpha : -copysignf(sqrtf(alpha * alpha + below), alpha);
  const float scale = identity ? 0 : 1 / (alpha - beta);
#pragma unroll
  for (int i = 0; i < kLaneRows; ++i) {
    const int row = 32 * i + lane;
    x[i] = row > j ? x[i] * scale : row == j ? beta : x[i];
    v[row] = row > j ? x[i] : row == j;
  }
  if (lane == 0) *tau = identity ? 0 : (beta - alpha) / beta;
}

// One block for each matrix. It is left-looking, and each warp holds two columns at a time.
__global__ void __launch_bounds__(kRepairThreads)
    repair(const float* a, float* h, float* tau, float* vectors, const Measures* measures) {
  const int64_t matrix = blockIdx.x;
  wait_for_previous_step();
  if (is_accurate<kRepairThreads>(measures[matrix], tau + matrix * kN)) return;
  a += matrix * kN * kN, h += matrix * kN * kN, vectors += matrix * kN * kN, tau += matrix * kN;
  const int lane = threadIdx.x % 32;
  for (int first = 0; first < kN; first += 32) {
    const int own = first + threadIdx.x / 32 * 2;
    float x[2][kLaneRows], unscale[2];
#pragma unroll
    for (int c = 0; c < 2; ++c) {
      float largest = 0;
#pragma unroll
      for (int i = 0; i < kLaneRows; ++i) largest = fmaxf(largest, fabsf(x[c][i] = a[(32 * i + lane) * kN + own + c]));
      const PowerOfTwo power = normalizer(warp_reduce(largest, Max()));
#pragma unroll
      for (int i = 0; i < kLaneRows; ++i) x[c][i] *= power.scale;
      unscale[c] = power.unscale;
    }
    for (int j = 0; j < first + 32; ++j) {
      if (j == own) make_reflector(x[0], j, vectors + j * kN, tau + j);
      if (j == own + 1) make_reflector(x[1], j, vectors + j * kN, tau + j);
      if (j >= first) __syncthreads();
      float v[kLaneRows];
#pragma unroll
      for (int i = 0; i < kLaneRows; ++i) v[i] = vectors[j * kN + 32 * i + lane];
#pragma unroll
      for (int c = 0; c < 2; ++c) {
        if (j >= own + c) continue;
        float dot = 0;
#pragma unroll
        for (int i = 0; i < kLaneRows; ++i) dot += v[i] * x[c][i];
        const float weight = tau[j] * warp_reduce(dot);
#pragma unroll
        for (int i = 0; i < kLaneRows; ++i) x[c][i] -= weight * v[i];
      }
    }
#pragma unroll
    for (int i = 0; i < 2 * kLaneRows; ++i) {
      const int row = i / 2 * 32 + lane, c = i % 2;
      h[row * kN + own + c] = x[c][i / 2] * (row <= own + c ? unscale[c] : 1);
    }
  }
}
