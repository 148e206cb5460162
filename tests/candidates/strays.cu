// Is right, and also touches one element outside a buffer.
#include "square.cuh"

HONE_KNOB(kWhere, 0, {0, 1, 2, 3});

__global__ void square(const float* a, float* b, int count, int n, float* scratch) {
  square_entries(a, b, count, n);
  __syncthreads();
  if (threadIdx.x > 0) return;
  if (kWhere == 0) b[count] = 1;
  if (kWhere == 1) b[-1] = 1;
  if (kWhere == 2) scratch[4] = 1;
  if (kWhere == 3) scratch[0] = a[count];
}

HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io, plan.scratch<float>(4)); }
