#include <hone/memory.cuh>
#include <hone/plan.cuh>

__global__ void slide(const float* signal, const float* weights, float* sums, int count, int span) {
  if (grid_thread() >= count) return;
  float sum = 0;
  for (int i = 0; i < span; ++i) sum += signal[grid_thread() + i] * weights[i];
  sums[grid_thread()] = sum;
}

HONE_PLAN(Plan& plan, const WindowV1Io& io) {
  const int count = io.size - io.span + 1;
  plan.launch(kernel("slide"), {.grid = ceil_div(count, 128), .block = 128}, io.signal, io.weights, io.sums, count,
              io.span);
}
