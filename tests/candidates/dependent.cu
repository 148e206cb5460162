// The second step may start at once, and has to wait for the copy that the first makes.
#include <hone/sync.cuh>

#include "square.cuh"

__global__ void copy(const float* a, float* to, int count) {
  let_next_step_start();
  for (int i = threadIdx.x; i < count; i += blockDim.x) to[i] = a[i];
}

__global__ void square(const float* a, float* b, int count, int n) {
  wait_for_previous_step();
  square_entries(a, b, count, n);
}

HONE_PLAN(Plan& plan, const Square& io) {
  const auto a = plan.scratch<float>(entries(io));
  plan.launch(kernel("copy"), {.grid = 1, .block = 32}, io.a, a, entries(io));
  plan.launch(kernel("square"), {.grid = 4, .block = 64, .dependent = true}, a, io.b, entries(io), io.n);
}
