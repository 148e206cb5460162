#include <hone/plan.cuh>

#include "sign.cuh"

HONE_KNOB(kThreads, 32, {32, 64, 128});

__global__ void negate(const float* x, float* y, int n) {
  for (int i = threadIdx.x; i < n; i += kThreads) y[i] = negative(x[i]);
}

HONE_PLAN(Plan& plan, const Vector& io) {
  plan.launch(kernel("negate"), {.grid = 1, .block = kThreads}, io.x, io.y, io.n);
}
