#include "square.cuh"

HONE_KNOB(kRepeats, 1, {1, 200});  // makes it slow on purpose

__global__ void square(const float* a, float* b, int count, int n) {
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    square_entries(a, b, count, n);
    __syncthreads();
  }
}

HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io); }
