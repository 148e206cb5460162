// Cholesky for n from 33 to 256: a block for each matrix, left-looking, in panels of 16 columns. Half of the warps
// update (update.cuh), and the others work on the panels (panel.cuh).
//
//   start    Powers of two bring the diagonal to one size, so that L fits FP16, while the first panels of A arrive.
//            The zeros above the diagonal are written in that wait too.
//   update   A panel loses the products of those to its left: operands of two halves, each tile summed apart.
//   factor   One warp factors its diagonal tile in FP32.
//   solve    The rows below follow by substitution, and are left in shared memory as operands.
//   write    The panel is unscaled and goes to global memory, while the next is updated.
//   end      A fault in row r spoils pivot r and no earlier one. The first that failed gives `info`, and L is cleared.
#pragma once

#include <hone/plan.cuh>

#include "small/panel.cuh"
#include "small/update.cuh"

namespace small_cholesky {

constexpr int kLargestBlocked = 256;

// Blocks that share a multiprocessor shift their warps' roles by this much, to spread pivots over its schedulers.
constexpr int kRoleShift = 2;

// The exponent of the power of two that, applied twice, takes a normal diagonal entry into [2^26, 2^28). No entry of
// its row of L then exceeds 2^14.
__forceinline__ int scale_exponent(float diagonal) { return 77 - ((__float_as_int(diagonal) >> 23 & 255) + 1) / 2; }
__forceinline__ float power_of_two(int exponent) { return __int_as_float((127 + exponent) << 23); }

constexpr int resident_blocks(int rows) { return rows <= 64 ? 8 : rows <= 96 ? 4 : rows <= 160 ? 2 : 1; }

// With kFull, n is kRows.
template <int kRows, bool kFull>
__global__ void __launch_bounds__(2 * kRows, resident_blocks(kRows))
    factor_blocked(const float* a, float* l, int* info, int n, int multiprocessors) {
  if (kFull) n = kRows;
  auto& space = *dynamic_shared<Workspace<kRows>>();
  constexpr int kWarps = kRows / 32;  // of each kind
  const unsigned shift = kRoleShift * (blockIdx.x / multiprocessors);
  const int warp = __shfl_sync(kFullWarp, (threadIdx.x / 32 + shift) % (2 * kWarps), 0), lane = threadIdx.x % 32;
  a += int64_t{blockIdx.x} * n * n, l += int64_t{blockIdx.x} * n * n;

  HONE_PHASE("start");
  if (warp < kWarps) {
    const int row = 32 * warp + lane;
    const float diagonal = row < n ? a[row * (n + 1)] : 1;
    const Output<kFull> output{l, n, warp, lane};
    output.write_zeros();
    const int exponent = scale_exponent(diagonal);
    space.scales[row] = power_of_two(exponent);
    if (row == 0) space.failure = n;
    barrier_arrive(kSolved, 2 * kRows);
    const float pivot = run_panel_warp(space, output, power_of_two(-exponent));
    if (!(pivot >= FLT_MIN && pivot < INFINITY)) atomicMin(&space.failure, row);
  } else {
    Updater<kRows, kFull>{space, a, n, warp - kWarps, lane}.run();
  }

  HONE_PHASE("end");
  __syncthreads();
  const int failure = space.failure;
  if (threadIdx.x == 0) info[blockIdx.x] = failure < n ? failure + 1 : 0;
  if (failure == n) return;
#pragma unroll 1
  for (int i = threadIdx.x; i < n * n; i += 2 * kRows) l[i] = 0;
}

template <int kRows = 64>
void plan_blocked(Plan& plan, const Cholesky& io) {
  if constexpr (kRows < kLargestBlocked) {
    if (io.n > kRows) return plan_blocked<kRows + 32>(plan, io);
  }
  if (sizeof(Workspace<kRows>) > plan.device.shared_bytes) return plan.decline();
  plan.launch(kernel("small_cholesky::factor_blocked", kRows, io.n == kRows),
              {.grid = io.batch, .block = 2 * kRows, .shared = sizeof(Workspace<kRows>)}, io.a, io.l, io.info, io.n,
              plan.device.multiprocessors);
}

}  // namespace small_cholesky
