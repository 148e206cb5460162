// Prints its first input, and is right unless a knob spoils one entry.
#include "square.cuh"

HONE_KNOB(kSpoils, 0, {0, 1});

__global__ void square(const float* a, float* b, int count, int n) {
  if (threadIdx.x == 0) printf("a[0] is %.9g\n", a[0]);
  square_entries(a, b, count, n);
  __syncthreads();
  if (threadIdx.x == 0 && kSpoils && n >= kFullSize) b[n + 2] += 1;
}

HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io); }
