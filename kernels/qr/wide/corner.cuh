// Factors each matrix's last diagonal tile. It is square, and so too ill-conditioned for its Gram matrix.
#pragma once

#include "wide/layout.cuh"

// Four lanes share columns 16 q + threadIdx.x / 4, and x[q][i] is in row 4 i + lane_t().
struct Corner {
  float x[4][16];
  float unscales[4];
};

// Makes sixteen reflectors, and writes their columns. Every thread works each reflector out for itself, which takes
// less time than waiting for its owner.
template <int kFirst>
__forceinline__ void reflect_corner(Corner& corner, float (&columns)[2][4][20], float* h, float* tau) {
  constexpr int kSkipped = 4 * kFirst, kRows = 16 - kSkipped;
  auto& x = corner.x;
  const int own = threadIdx.x / 4;
  float own_beta = 0, own_scale = 0, own_tau = 0;
#pragma unroll 1
  for (int owner = 0; owner < 16; ++owner) {
    auto& column = columns[owner % 2];
    if (own == owner) {
#pragma unroll
      for (int i = 0; i < kRows; i += 4) {
        const float* from = &x[kFirst][kSkipped + i];
        store<4>(&column[lane_t()][i], {from[0], from[1], from[2], from[3]});
      }
    }
    __syncthreads();
    Vector<float, kRows> u = load<kRows>(column[lane_t()]);
    const float alpha = column[owner % 4][owner / 4];
    float squares[4] = {};
#pragma unroll
    for (int i = kRows - 1; i >= 0; --i) {
      if (i < 4 && 4 * i + lane_t() <= owner) u[i] = 0;
      squares[i % 4] += u[i] * u[i];
    }
    const float below = warp_reduce<4>(squares[0] + squares[1] + (squares[2] + squares[3])),
                square = alpha * alpha + below;
    const bool reflects = below > 1e-30f;
    const float inverse_beta = reflects ? -copysignf(quick_inverse_root(square), alpha) : 0;
    const float beta = reflects ? square * inverse_beta : alpha, scale = reflects ? quick_inverse(alpha - beta) : 0;
    if (own == owner) own_beta = beta, own_scale = scale, own_tau = (beta - alpha) * inverse_beta;
#pragma unroll
    for (int i = 0; i < 4; ++i) u[i] = 4 * i + lane_t() == owner ? alpha - beta : u[i];

#pragma unroll
    for (int q = kFirst; q < 4; ++q) {
      float dots[2] = {};
#pragma unroll
      for (int i = kRows - 1; i >= 0; --i) dots[i % 2] += u[i] * x[q][kSkipped + i];
      const float weight = warp_reduce<4>(dots[0] + dots[1]) * (q > kFirst || own > owner ? scale * inverse_beta : 0);
#pragma unroll
      for (int i = 0; i < kRows; ++i) x[q][kSkipped + i] += weight * u[i];
    }
  }

  const int j = 16 * kFirst + own;
  if (lane_t() == 0) tau[j] = own_tau;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int row = 4 * i + lane_t();
    h[4 * i * kN + 16 * kFirst] =
        (row == j ? own_beta : x[kFirst][i]) * (row > j ? own_scale : corner.unscales[kFirst]);
  }
  if constexpr (kFirst < 3) reflect_corner<kFirst + 1>(corner, columns, h, tau);
}

__global__ void __launch_bounds__(kWidth) factor_corner(float* h, float* tau, const int* has_corner) {
  __shared__ __align__(16) float columns[2][4][20];
  wait_for_previous_step();
  if (!has_corner[blockIdx.x]) return;
  const int64_t first_row = (int64_t{blockIdx.x} + 1) * kN - kWidth;
  h += (first_row + lane_t()) * kN + kN - kWidth + threadIdx.x / 4;

  Corner corner;
#pragma unroll
  for (int i = 0; i < 64; ++i) corner.x[i % 4][i / 4] = h[i / 4 * 4 * kN + i % 4 * 16];
#pragma unroll
  for (int q = 0; q < 4; ++q) {
    float largest = 0;
#pragma unroll
    for (const float value : corner.x[q]) largest = fmaxf(largest, fabsf(value));
    const PowerOfTwo power = normalizer(warp_reduce<4>(largest, Max()));
#pragma unroll
    for (float& value : corner.x[q]) value *= power.scale;
    corner.unscales[q] = power.unscale;
  }
  reflect_corner<0>(corner, columns, h, tau + first_row);
}
