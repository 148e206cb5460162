// Householder QR for n = 32, with one block for each matrix and the matrix in registers.
//
// kLanes neighbouring lanes share a column, with interleaved rows. After kLanes steps each lane's top register is
// final: it is written out and the others move up. So the loop stays small, which counts when the code is cold, and
// every register index is static.
#include <hone/math.cuh>
#include <hone/memory.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>

HONE_KNOB(kLanes, 4, {2, 4, 8});
HONE_KNOB(kUnroll, 2, {1, 2, 4});

constexpr int kSize = 32, kRows = kSize / kLanes;
constexpr float kNegligible = 1e-30f;  // a squared tail, beside entries of about 1: its reflector is the identity

// In two chains, with the first entries last, since they are the last to be ready.
__forceinline__ float column_dot(const Vector<float, kRows>& v, const Vector<float, kRows>& x) {
  float sums[2] = {v[kRows - 2] * x[kRows - 2], v[kRows - 1] * x[kRows - 1]};
#pragma unroll
  for (int i = kRows - 3; i >= 0; --i) sums[i % 2] = fmaf(v[i], x[i], sums[i % 2]);
  return sums[0] + sums[1];
}

__global__ __launch_bounds__(kSize* kLanes) void factor_in_registers(const float* __restrict__ a, float* __restrict__ h,
                                                                     float* __restrict__ tau) {
  __shared__ Vector<float, kRows> pivots[kSize][kLanes];  // a place for each step, so one barrier a step is enough
  const int column = threadIdx.x / kLanes, part = threadIdx.x % kLanes;
  const int64_t first = int64_t{blockIdx.x} * kSize * kSize + part * kSize + column;

  Vector<float, kRows> x;
  float largest = 0;
#pragma unroll
  for (int i = 0; i < kRows; ++i) x[i] = a[first + i * kLanes * kSize], largest = fmaxf(largest, fabsf(x[i]));
  const auto [scale, unscale] = normalizer(warp_reduce<kLanes>(largest, Max()));
#pragma unroll
  for (int i = 0; i < kRows; ++i) x[i] *= scale;

  float own_beta = 1, own_head = 0;  // the head is alpha - beta, or 0 for the identity
#pragma unroll 1
  for (int base = 0; base < kSize; base += kLanes) {
#pragma unroll kUnroll
    for (int turn = 0; turn < kLanes; ++turn) {
      const int j = base + turn;
      if (column == j) pivots[j][part] = x;
      __syncthreads();
      Vector<float, kRows> v = pivots[j][part];
      const float alpha = pivots[j][turn][0], top = __shfl_sync(kFullWarp, x[0], turn, kLanes);
      v[0] = part > turn ? v[0] : 0;
      float tail = column_dot(v, v), dot = column_dot(v, x);
#pragma unroll
      for (int apart = 1; apart < kLanes; apart *= 2) {
        tail += __shfl_xor_sync(kFullWarp, tail, apart), dot += __shfl_xor_sync(kFullWarp, dot, apart);
      }

      const bool reflects = !(tail <= kNegligible);  // so that a NaN reaches R
      const float square = fmaf(alpha, alpha, reflects ? tail : 1), root = rsqrtf(square);
      const float signed_square = copysignf(square, alpha), head = fmaf(signed_square, root, alpha);
      const float factor = reflects && column > j ? copysignf(root, alpha) : 0;
      const float weight = __fdividef(fmaf(head, top, dot) * factor, head);
      v[0] = part == turn ? head : v[0];
#pragma unroll
      for (int i = 0; i < kRows; ++i) x[i] = fmaf(-weight, v[i], x[i]);

      const float beta = reflects ? -signed_square * root : alpha, kept_head = reflects ? head : 0;
      own_beta = column == j ? beta : own_beta;
      own_head = column == j ? kept_head : own_head;
    }

    const int row = base + part;
    const float inverse = own_head != 0 ? __fdividef(1, own_head) : 0;
    h[first + base * kSize] = (row == column ? own_beta : x[0]) * (row > column ? inverse : unscale);
#pragma unroll
    for (int i = 0; i < kRows; ++i) x[i] = i + 1 < kRows ? x[i + 1] : 0;
  }
  if (part == 0) tau[int64_t{blockIdx.x} * kSize + column] = own_head != 0 ? __fdividef(-own_head, own_beta) : 0;
}

HONE_PLAN(Plan& plan, const Qr& io) {
  if (io.n != kSize) return plan.decline();
  plan.launch(kernel("factor_in_registers"), {.grid = io.batch, .block = kSize * kLanes}, io.a, io.h, io.tau);
}
