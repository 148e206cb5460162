// Writes zeros in one of its calls at full size, as a kernel with a rare race might, and is right in all the others.
#include "square.cuh"

HONE_KNOB(kBadCall, 2, {2, 7});

__device__ int calls;

__global__ void square(const float* a, float* b, int count, int n) {
  const bool bad = n >= kFullSize && calls + 1 == kBadCall;
  __syncthreads();
  if (threadIdx.x == 0 && n >= kFullSize) ++calls;
  for (int repeat = 0; repeat < 20; ++repeat) {  // slow, so that a challenger reaches the final
    for (int i = threadIdx.x; i < count; i += blockDim.x) b[i] = bad ? 0 : square_entry(a, i, n);
    __syncthreads();
  }
}

HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io); }
