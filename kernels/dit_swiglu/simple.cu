// For any shape. A block has a token, and goes along its row an element at a time.
#include <hone/narrow.cuh>
#include <hone/plan.cuh>

HONE_KNOB(kThreads, 256, {64, 128, 256, 512});

__global__ void swiglu(const Bf16* x, Bf16* out, int width) {
  const int64_t start = int64_t{blockIdx.x} * width;
  for (int i = threadIdx.x; i < width; i += kThreads) {
    const float a = x[2 * start + i], b = x[2 * start + width + i];
    out[start + i] = a / (1 + expf(-a)) * b;
  }
}

HONE_PLAN(Plan& plan, const Tokens& io) {
  plan.launch(kernel("swiglu"), {.grid = io.tokens, .block = kThreads}, io.x, io.out, io.width);
}
