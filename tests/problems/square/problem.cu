#include <hone/problem.cuh>
#include <hone/random.cuh>

#include "square.cuh"

__global__ void fill(float* a, int count, Family family, const uint64_t* seed) {
  for (int i = grid_thread(); i < count; i += grid_threads()) {
    const float value = Random{*seed}[i].normal();
    a[i] = family == Family::positive ? fabsf(value) : value;
  }
}

__global__ void compare(const float* a, const float* b, double* share, int count, int n) {
  __shared__ double worst[256];
  double mine = 0;
  for (int i = threadIdx.x; i < count; i += blockDim.x) mine = fmax(mine, fabs(b[i] - square_entry<double>(a, i, n)));
  worst[threadIdx.x] = mine;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (const double other : worst) mine = fmax(mine, other);
  *share = mine / (2e-5 * n);
}

HONE_GENERATE(Plan& plan, const SquareCase& io) {
  plan.launch(kernel("fill"), {.grid = 2, .block = 64}, io.a, io.batch * io.n * io.n, io.family, io.seed);
}

HONE_CHECK(Plan& plan, const SquareCheck& io) {
  plan.launch(kernel("compare"), {.grid = 1, .block = 256}, io.a, io.b, io.residuals, io.batch * io.n * io.n, io.n);
}
