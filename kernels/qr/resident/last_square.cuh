// The last panel is square, and so seldom well conditioned. One warp factors it by plain Householder steps.
#pragma once

#include "resident/factors.cuh"

namespace resident {

// What a lane keeps of its own column's reflector.
struct OwnReflector {
  float tau = 0, shrink = 0;
};

// Takes the eight columns from kWidth - kLength on. A lane has a column, from the pivot's row down.
template <int kLength>
__forceinline__ void householder_steps(float (&line)[kWidth], LastTables& tables, OwnReflector& own) {
#pragma unroll 1
  for (int j = kWidth - kLength; j < kWidth - kLength + 8; ++j) {
    if (lane() == j) {
#pragma unroll
      for (int i = 0; i < kLength; i += 4) {
        store<4>(&tables.columns[j][i], {line[i], line[i + 1], line[i + 2], line[i + 3]});
      }
    }
    __syncwarp();
    const Vector<float, kLength> x = load<kLength>(tables.columns[j]);
    float squares[4] = {}, dots[4] = {};
#pragma unroll
    for (int i = 1; i < kLength; ++i) squares[i % 4] = fmaf(x[i], x[i], squares[i % 4]);
#pragma unroll
    for (int i = 1; i < kLength; ++i) dots[i % 4] = fmaf(x[i], line[i], dots[i % 4]);
    const float below = (squares[0] + squares[1]) + (squares[2] + squares[3]);
    const float dot = (dots[0] + dots[1]) + (dots[2] + dots[3]);

    const bool spent = below < 1e-30f;  // far under the rounding of the column, and near to underflow
    const float total = fmaf(x[0], x[0], below), inverse = quick_inverse_root(total);
    const float tau = spent ? 0 : fmaf(fabsf(x[0]), inverse, 1);
    const float shrink = spent ? 0 : copysignf(quick_inverse(fmaf(total, inverse, fabsf(x[0]))), x[0]);
    const float weight = tau * fmaf(dot, shrink, line[0]), multiple = weight * shrink;
    tables.r[j][lane()] = line[0] - weight;
    if (lane() == j) own = {tau, shrink};
#pragma unroll
    for (int i = 1; i < kLength; ++i) line[i - 1] = fmaf(-multiple, x[i], line[i]);
    line[kLength - 1] = 0;
  }
}

// The square's results start at `corner`, and `unscale` is that of this lane's column.
__forceinline__ void factor_last_square(const float (*top)[kPitch], LastTables& tables, float unscale, float* corner,
                                        int n, float* tau) {
  Vector<float, kWidth> line = load<kWidth>(top[lane()]);
  OwnReflector own;
  householder_steps<32>(line.values, tables, own);
  householder_steps<24>(line.values, tables, own);
  householder_steps<16>(line.values, tables, own);
  householder_steps<8>(line.values, tables, own);
  tau[lane()] = own.tau;
#pragma unroll 8
  for (int row = 0; row < kWidth; ++row) {
    const float* entry = row <= lane() ? &tables.r[row][lane()] : &tables.columns[lane()][row - lane()];
    corner[row * n + lane()] = *entry * (row <= lane() ? unscale : own.shrink);
  }
}

}  // namespace resident
