// For any shape. A block has a token, and goes along its row an element at a time.
#include <hone/narrow.cuh>
#include <hone/plan.cuh>

HONE_KNOB(kThreads, 256, {64, 128, 256, 512});

__global__ void add_gated(const Bf16* x, const Bf16* y, const Bf16* gate, Bf16* out, int width) {
  const int64_t start = int64_t{blockIdx.x} * width;
  for (int i = threadIdx.x; i < width; i += kThreads)
    out[start + i] = float{x[start + i]} + float{gate[i]} * float{y[start + i]};
}

HONE_PLAN(Plan& plan, const Tokens& io) {
  plan.launch(kernel("add_gated"), {.grid = io.tokens, .block = kThreads}, io.x, io.y, io.gate, io.out, io.width);
}
