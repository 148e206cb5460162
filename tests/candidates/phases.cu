// Right, with one phase and one line that are slow on purpose, and a second kernel that is quick.
#include "square.cuh"

constexpr int marked_sum(int a, int b) {
  HONE_PHASE("in a function");
  return a + b;
}

__global__ void __launch_bounds__(64) square(const float* a, float* b, int count, int n) {
  __shared__ int next[64];
  HONE_PHASE("prepare");
  next[threadIdx.x] = marked_sum(threadIdx.x, marked_sum(1, 2)) % 64;
  __syncthreads();
  int place = threadIdx.x;
  if (n > 0) HONE_PHASE("chase");
  for (int i = 0; i < n * n * n; ++i) place = next[next[next[next[place]]]];  // the slow line
  HONE_PHASE("multiply");
  if (place < 0) return;
  square_entries(a, b, count, n);
}

template <int kValue>
__global__ void tidy(float* b) {
  HONE_PHASE("tidy");
  if (threadIdx.x == 0) b[0] += kValue;
}

HONE_PLAN(Plan& plan, const Square& io) {
  launch_square(plan, io);
  plan.launch(kernel("tidy", 0), {.grid = 1, .block = 32}, io.b);
}
