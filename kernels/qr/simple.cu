// Householder QR as in a textbook, for any batch and n. For each column, one kernel makes the reflector
// I - tau v v' that zeroes it below the diagonal, and another applies that reflector to the columns on its right.
// The work is done in place in a row-major FP64 copy, where no square of a float overflows or underflows, and where an
// entry loses nothing by being rounded n times.
#include <hone/memory.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>

HONE_KNOB(kWarps, 8, {2, 4, 8, 16, 32});

constexpr double kNegligible = 1e-200;  // far under the square of any float, and far above underflow

__global__ void copy_in(const float* from, double* to, int64_t count) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) to[i] = from[i];
}

__global__ void copy_out(const double* from, float* to, int64_t count) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) to[i] = from[i];
}

// One block for each matrix.
__global__ void make_reflector(double* work, double* tau, int64_t n, int j) {
  double* column = work + blockIdx.x * n * n + j;
  const double alpha = column[j * n];
  double below = 0;
  for (int row = j + 1 + threadIdx.x; row < n; row += blockDim.x) below += column[row * n] * column[row * n];
  below = block_reduce(below);

  if (below < kNegligible) {  // nothing to zero: the reflector is the identity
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
__global__ void apply_reflector(double* work, const double* tau, int64_t n, int j) {
  __shared__ double partial[kWarps][32];
  work += blockIdx.x * n * n;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int column = j + 1 + blockIdx.y * 32 + lane;
  const int end = column < n ? n : 0;
  const auto v = [&](int row) { return row == j ? 1.0 : work[row * n + j]; };

  double dot = 0;
  for (int row = j + warp; row < end; row += kWarps) dot += v(row) * work[row * n + column];
  partial[warp][lane] = dot;
  __syncthreads();

  double weight = 0;
  for (int other = 0; other < kWarps; ++other) weight += partial[other][lane];
  weight *= tau[blockIdx.x * n + j];
  for (int row = j + warp; row < end; row += kWarps) work[row * n + column] -= weight * v(row);
}

HONE_PLAN(Plan& plan, const Qr& io) {
  const int64_t count = static_cast<int64_t>(io.batch) * io.n * io.n;
  const auto work = plan.scratch<double>(count), tau = plan.scratch<double>(count / io.n);
  const LaunchShape everywhere{.grid = ceil_div(count, 1024), .block = 256};
  plan.launch(kernel("copy_in"), everywhere, io.a, work, count);
  for (int j = 0; j < io.n; ++j) {
    plan.launch(kernel("make_reflector"), {.grid = io.batch, .block = 32 * kWarps}, work, tau, io.n, j);
    if (j + 1 == io.n) break;
    plan.launch(kernel("apply_reflector"), {.grid = {io.batch, ceil_div(io.n - j - 1, 32)}, .block = 32 * kWarps}, work,
                tau, io.n, j);
  }
  plan.launch(kernel("copy_out"), everywhere, work, io.h, count);
  plan.launch(kernel("copy_out"), everywhere, tau, io.tau, count / io.n);
}
