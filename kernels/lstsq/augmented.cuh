// Least squares for m >= n through any kernel for R alone. The R of [A, b] has A's own R, Q'b beside it, and what no x
// can fit below that.
#pragma once

#include <hone/reduce.cuh>

#include "entries.cuh"

// A warp copies a run of rows, so that it divides only once for many entries.
__global__ void join_sides(const float* a, const float* b, float* joined, int64_t rows, int n, int sides, int run) {
  const int width = n + sides;
  const int64_t first = grid_thread() / 32 * run;
  const int count = static_cast<int>(min(int64_t{run}, rows - first)) * width;
  for (int i = threadIdx.x % 32; i < count; i += 32) {
    const int64_t row = first + i / width;
    const int column = i % width;
    joined[first * width + i] = column < n ? a[row * n + column] : b[row * sides + column - n];
  }
}

// Back substitution, in FP64 so that it adds no error and cannot overflow. A block has one side of one matrix. Each
// column of R is a row of `rt`, with k entries.
__global__ void substitute_back(const float* __restrict__ rt, float* x, float* misfit, int n, int k, int sides) {
  double* y = dynamic_shared<double>();
  const int64_t matrix = blockIdx.x / sides;
  const int side = blockIdx.x % sides;
  rt += matrix * (n + sides) * k;

  double left = 0;
  for (int i = threadIdx.x; i < k; i += blockDim.x) {
    const double entry = rt[int64_t{n + side} * k + i];
    if (i < n) y[i] = entry;
    if (i >= n) left += entry * entry;
  }
  left = block_reduce(left);
  if (threadIdx.x == 0) misfit[blockIdx.x] = left;

  for (int j = n - 1; j >= 0; --j) {
    const float* column = rt + int64_t{j} * k;
    __syncthreads();
    const double solved = y[j] / column[j] + 0 * (column[j] + left);  // what is not finite must show in x
    for (int i = threadIdx.x; i < j; i += blockDim.x) y[i] -= column[i] * solved;
    if (threadIdx.x == 0) x[(matrix * n + j) * sides + side] = solved;
  }
}

// plan_r is a plan_qr<false> of the problem qr_explicit.
template <typename PlanR>
void plan_augmented(Plan& plan, const Lstsq& io, PlanR plan_r) {
  const int width = io.n + io.sides, k = min(io.m, width), run = ceil_div(256, width);
  const int64_t rows = int64_t{io.batch} * io.m, solves = int64_t{io.batch} * io.sides;
  if (io.m < io.n || (io.n + 64) * sizeof(double) > plan.device.shared_bytes) return plan.decline();
  const auto joined = plan.scratch<float>(rows * width), rt = plan.scratch<float>(int64_t{io.batch} * width * k);
  plan.launch(kernel("join_sides"), {.grid = ceil_div(rows, 8 * run), .block = 256}, io.a, io.b, joined, rows, io.n,
              io.sides, run);
  if (!plan_r(plan, joined, {}, rt, io.batch, io.m, width)) return plan.decline();
  plan.launch(kernel("substitute_back"),
              {.grid = solves, .block = min(round_up(io.n, 32), 512), .shared = io.n * sizeof(double)}, rt, io.x,
              io.misfit, io.n, k, io.sides);
}
