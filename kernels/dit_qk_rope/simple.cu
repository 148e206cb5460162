// For any shape. A block has one head of one tensor, and a thread has a pair, whose angle it works out.
#include <hone/narrow.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>

#include "angles.cuh"

HONE_KNOB(kHeadsEach, 1, {1, 2, 4, 8});

__global__ void embed(const Bf16* x, const Bf16* weight, Bf16* out, int64_t count, int height, int width, int heads) {
  const int64_t first = int64_t{blockIdx.x} * kHeadsEach;
  for (int64_t head = first; head < min(first + kHeadsEach, count); ++head) {
    const int64_t i = 128 * head + 2 * threadIdx.x;
    float a = x[i], b = x[i + 1];
    const float inverse = rsqrtf(block_reduce(a * a + b * b) / 128 + 1e-6f);
    a *= inverse * float{weight[2 * threadIdx.x]};
    b *= inverse * float{weight[2 * threadIdx.x + 1]};
    rotate(a, b, turn_of(threadIdx.x, head / heads, height, width));
    out[i] = a, out[i + 1] = b;
  }
}

HONE_PLAN(Plan& plan, const Tokens& io) {
  const int64_t count = int64_t{io.time} * io.height * io.width * io.heads;
  const LaunchShape shape{.grid = ceil_div(count, kHeadsEach), .block = 64};
  plan.launch(kernel("embed"), shape, io.q, io.q_weight, io.q_out, count, io.height, io.width, io.heads);
  plan.launch(kernel("embed"), shape, io.k, io.k_weight, io.k_out, count, io.height, io.width, io.heads);
}
