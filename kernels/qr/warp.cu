// Householder QR for n up to 32, in one launch. A warp has a matrix, and each lane one column of it in registers, so
// a product with the reflector needs no reduction. The pivot's lane hands its column over through shared memory.
#include <hone/math.cuh>
#include <hone/memory.cuh>
#include <hone/plan.cuh>

#include "pairwise.cuh"
#include "reflector.cuh"

HONE_KNOB(kSums, 4, {1, 2, 4});  // independent chains in a dot product

template <int kSize>
__global__ __launch_bounds__(32) void factor_in_warp(const float* a, float* h, float* tau, int n) {
  __shared__ Vector<float, 4> handed[2][kSize / 4];
  const int lane = threadIdx.x;
  const int64_t matrix = blockIdx.x, top = matrix * n * n + lane;

  float x[kSize], largest = 0;
#pragma unroll
  for (int i = 0; i < kSize; ++i) x[i] = i < n && lane < n ? a[top + i * n] : 0;
#pragma unroll
  for (int i = 0; i < kSize; ++i) largest = fmaxf(largest, fabsf(x[i]));
  const PowerOfTwo column = normalizer(largest);
#pragma unroll
  for (int i = 0; i < kSize; ++i) x[i] *= column.scale;
  const auto squares_down_to = [&](int last) {
    return pairwise_dot<kSize>([&](int i) { return i <= last ? x[i] : 0; }, [&](int i) { return x[i]; });
  };
  const float squares = squares_down_to(kSize);

  // A finished column waits below its pivot, unshrunk, until the end.
  float own_tau = 0, own_shrink = 0;
#pragma unroll
  for (int j = 0; j < kSize - 1; ++j) {
    Vector<float, 4> v[kSize / 4];
#pragma unroll
    for (int q = j / 4; q < kSize / 4; ++q) {
      if (lane == j) handed[j % 2][q] = {x[4 * q], x[4 * q + 1], x[4 * q + 2], x[4 * q + 3]};
    }
    __syncwarp();
#pragma unroll
    for (int q = j / 4; q < kSize / 4; ++q) v[q] = handed[j % 2][q];

    float dot[kSums] = {}, below[kSums] = {};
#pragma unroll
    for (int i = j + 1; i < kSize; ++i) {
      below[i % kSums] += v[i / 4][i % 4] * v[i / 4][i % 4];
      dot[i % kSums] += v[i / 4][i % 4] * x[i];
    }
#pragma unroll
    for (int i = 1; i < kSums; ++i) dot[0] += dot[i], below[0] += below[i];

    const Reflector reflector(v[j / 4][j % 4], below[0]);
    const float weight = lane > j ? reflector.tau * (x[j] + dot[0] * reflector.shrink) : 0;
    x[j] -= weight;
#pragma unroll
    for (int i = j + 1; i < kSize; ++i) x[i] -= weight * reflector.shrink * v[i / 4][i % 4];
    if (lane == j) x[j] = reflector.beta, own_tau = reflector.tau, own_shrink = reflector.shrink;
  }

  if (lane >= n) return;
  const float gain = gain_to_restore(squares, squares_down_to(lane));
#pragma unroll
  for (int i = 0; i < kSize; ++i) {
    if (i < n) h[top + i * n] = i > lane ? x[i] * own_shrink : fmaf(x[i], gain, x[i]) * column.unscale;
  }
  tau[matrix * n + lane] = own_tau;
}

HONE_PLAN(Plan& plan, const Qr& io) {
  if (io.n > 32) return plan.decline();
  plan.launch(kernel("factor_in_warp", round_up(io.n, 8)), {.grid = io.batch, .block = 32}, io.a, io.h, io.tau, io.n);
}
