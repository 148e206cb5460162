// One warp waits at a barrier for two, and the other has left.
#include <hone/sync.cuh>

#include "square.cuh"

__global__ void square(const float* a, float* b, int count, int n) {
  if (threadIdx.x < 32) barrier_sync(1, 64);
  square_entries(a, b, count, n);
}

HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io); }
