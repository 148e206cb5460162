// Lacks the barrier between the thread that publishes a value and those that read it.
#include "square.cuh"

__global__ void square(const float* a, float* b, int count, int n) {
  __shared__ float scale;
  scale = 0;
  __syncthreads();
  if (threadIdx.x == 0) scale = square_entry(a, 0, n) * 0 + 1;
  const float seen = scale;
  for (int i = threadIdx.x; i < count; i += blockDim.x) b[i] = seen * square_entry(a, i, n);
}

HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io); }
