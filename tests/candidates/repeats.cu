// Right, and as slow as a test makes it. It has no knob, so the tuner leaves it alone.
#include "square.cuh"

constexpr int kRepeats = 1;

__global__ void square(const float* a, float* b, int count, int n) {
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    square_entries(a, b, count, n);
    __syncthreads();
  }
}

HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io); }
