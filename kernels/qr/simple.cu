// Householder QR as in a textbook, for any batch and n. For each column, one kernel makes the reflector
// I - tau v v' that zeroes it below the diagonal, and another applies that reflector to the columns on its right.
// The work is done in place in h, which is row-major.
#include <hone/memory.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>

HONE_KNOB(kWarps, 8, {2, 4, 8, 16, 32});

__global__ void copy(const float* a, float* h, int64_t count) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) h[i] = a[i];
}

// One block for each matrix. The norm is summed in FP64, where no square of a float overflows or underflows.
__global__ void make_reflector(float* h, float* tau, int64_t n, int j) {
  float* column = h + blockIdx.x * n * n + j;
  const double alpha = column[j * n];
  double below = 0;
  for (int row = j + 1 + threadIdx.x; row < n; row += blockDim.x) {
    const double x = column[row * n];
    below += x * x;
  }
  below = block_reduce(below);

  if (below == 0) {  // nothing to zero: the reflector is the identity
    tau[blockIdx.x * n + j] = 0;
    return;
  }
  const double beta = -copysign(sqrt(alpha * alpha + below), alpha);
  for (int row = j + 1 + threadIdx.x; row < n; row += blockDim.x) column[row * n] /= alpha - beta;
  if (threadIdx.x == 0) {
    column[j * n] = beta;
    tau[blockIdx.x * n + j] = (beta - alpha) / beta;
  }
}

// One block for each 32 columns of a matrix. A lane has a column, and the warps share its rows.
__global__ void apply_reflector(float* h, const float* tau, int64_t n, int j) {
  __shared__ float partial[kWarps][32];
  h += blockIdx.x * n * n;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int column = j + 1 + blockIdx.y * 32 + lane;
  const int end = column < n ? n : 0;
  const auto v = [&](int row) { return row == j ? 1.0f : h[row * n + j]; };

  float dot = 0;
  for (int row = j + warp; row < end; row += kWarps) dot += v(row) * h[row * n + column];
  partial[warp][lane] = dot;
  __syncthreads();

  float weight = 0;
  for (int other = 0; other < kWarps; ++other) weight += partial[other][lane];
  weight *= tau[blockIdx.x * n + j];
  for (int row = j + warp; row < end; row += kWarps) h[row * n + column] -= weight * v(row);
}

HONE_PLAN(Plan& plan, const Qr& io) {
  const int64_t count = static_cast<int64_t>(io.batch) * io.n * io.n;
  plan.launch(kernel("copy"), {.grid = ceil_div(count, 1024), .block = 256}, io.a, io.h, count);
  for (int j = 0; j < io.n; ++j) {
    plan.launch(kernel("make_reflector"), {.grid = io.batch, .block = 32 * kWarps}, io.h, io.tau, io.n, j);
    if (j + 1 == io.n) break;
    plan.launch(kernel("apply_reflector"), {.grid = {io.batch, ceil_div(io.n - j - 1, 32)}, .block = 32 * kWarps}, io.h,
                io.tau, io.n, j);
  }
}
