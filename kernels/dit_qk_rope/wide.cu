// For any shape. A block has up to kHeads heads of one token, in both tensors. 16 lanes hold a head, 16 bytes each. The
// block asks for all of its data first, and works out the token's 64 turns while that is on its way.
#include <hone/narrow.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>

#include "angles.cuh"

HONE_KNOB(kThreads, 256, {64, 128, 256, 512});
HONE_KNOB(kPasses, 2, {1, 2, 4});

constexpr int kHeads = kThreads / 16 * kPasses;

__global__ void __launch_bounds__(kThreads)
    embed(const Bf16* q, const Bf16* k, const Bf16* q_weight, const Bf16* k_weight, Bf16* q_out, Bf16* k_out,
          int height, int width, int heads) {
  __shared__ float2 turns[4][16];  // pair p is at [p % 4][p / 4], so that lanes read neighbours
  const int parts = ceil_div(heads, kHeads), token = blockIdx.x / parts, lane = threadIdx.x % 16;
  const auto head = [&](int pass) -> int {
    return blockIdx.x % parts * kHeads + pass * (kThreads / 16) + threadIdx.x / 16;
  };
  const auto place = [&](int pass) { return (int64_t{token} * heads + head(pass)) * 128 + 8 * lane; };

  Vector<Bf16, 8> pieces[2][kPasses] = {};
#pragma unroll
  for (int i = 0; i < 2 * kPasses; ++i) {
    if (head(i / 2) < heads) pieces[i % 2][i / 2] = load_packed<8>((i % 2 == 0 ? q : k) + place(i / 2));
  }
  if (threadIdx.x < 64) turns[threadIdx.x % 4][threadIdx.x / 4] = turn_of(threadIdx.x, token, height, width);
  __syncthreads();

#pragma unroll
  for (int tensor = 0; tensor < 2; ++tensor) {
    const auto weight = load_wide<8>((tensor == 0 ? q_weight : k_weight) + 8 * lane);
#pragma unroll
    for (int pass = 0; pass < kPasses; ++pass) {
      auto values = widen(pieces[tensor][pass]);
      float squares = 0;
      for (const float value : values.values) squares += value * value;
      const float inverse = rsqrtf(warp_reduce<16>(squares) / 128 + 1e-6f);
      for (int e = 0; e < 8; ++e) values[e] *= inverse * weight[e];
      for (int pair = 0; pair < 4; ++pair) rotate(values[2 * pair], values[2 * pair + 1], turns[pair][lane]);
      if (head(pass) < heads) store_narrow((tensor == 0 ? q_out : k_out) + place(pass), values);
    }
  }
}

HONE_PLAN(Plan& plan, const Tokens& io) {
  const int64_t blocks = int64_t{io.time} * io.height * io.width * ceil_div(io.heads, kHeads);
  plan.launch(kernel("embed"), {.grid = blocks, .block = kThreads}, io.q, io.k, io.q_weight, io.k_weight, io.q_out,
              io.k_out, io.height, io.width, io.heads);
}
