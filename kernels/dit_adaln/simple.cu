// For any shape. A block has a token, and reads its row twice, an element at a time.
#include <hone/narrow.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>

HONE_KNOB(kThreads, 256, {64, 128, 256, 512});

__global__ void normalize(const Bf16* x, const Bf16* scale, const Bf16* shift, Bf16* out, int width) {
  const int64_t start = int64_t{blockIdx.x} * width;
  float squares = 0;
  for (int i = threadIdx.x; i < width; i += kThreads) squares += float{x[start + i]} * float{x[start + i]};
  const float inverse = rsqrtf(block_reduce(squares) / width + 1e-6f);
  for (int i = threadIdx.x; i < width; i += kThreads) {
    out[start + i] = float{x[start + i]} * inverse * (1 + float{scale[i]}) + float{shift[i]};
  }
}

HONE_PLAN(Plan& plan, const Tokens& io) {
  plan.launch(kernel("normalize"), {.grid = io.tokens, .block = kThreads}, io.x, io.scale, io.shift, io.out, io.width);
}
