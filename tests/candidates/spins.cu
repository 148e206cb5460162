// Never ends.
#include "square.cuh"

__global__ void square(const float* a, float* b, int count, int n) {
  volatile float* out = b;
  while (n > 0) *out = 0;
}

HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io); }
