// A plain kernel for any shape: each thread takes a few elements, a block's width apart.
#include <hone/plan.cuh>

HONE_KNOB(kThreads, 256, {64, 128, 256, 512});
HONE_KNOB(kEach, 1, {1, 2, 4, 8});

__global__ void bias_relu(const float* x, const float* bias, float* out, int64_t size, int width) {
  const int64_t first = static_cast<int64_t>(blockIdx.x) * kThreads * kEach + threadIdx.x;
#pragma unroll
  for (int step = 0; step < kEach; ++step) {
    const int64_t i = first + step * kThreads;
    if (i >= size) return;
    const float sum = x[i] + bias[i % width];
    out[i] = sum != sum ? sum : 2 * fmaxf(sum, 0);  // fmaxf drops a NaN, which has to show in the result
  }
}

HONE_PLAN(Plan& plan, const Example& io) {
  const int64_t size = int64_t{io.rows} * io.width;
  plan.launch(kernel("bias_relu"), {.grid = ceil_div(size, kThreads * kEach), .block = kThreads}, io.x, io.bias, io.out,
              size, io.width);
}
