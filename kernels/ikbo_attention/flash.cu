// On Hopper, for up to 64 queries and heads of up to 128. It is hone/flash.cuh with a candidate in each warpgroup, so
// two neighbours share every tile of keys. A pair whose users differ is done twice, and each pass keeps one half.
#include <hone/flash.cuh>
#include <hone/plan.cuh>

HONE_KNOB(kKeys, 128, {64, 128, 176});
HONE_KNOB(kStages, 2, {2, 3});
HONE_KNOB(kTakeTurns, 1, {0, 1});

template <int kDim>
using Block = Flash<Bf16, kDim, kKeys, kStages, kTakeTurns>;

template <int kDim>
__global__ void __launch_bounds__(kFlashThreads, 1)
    attend(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,
           const __grid_constant__ TensorMap v, const int* user, Bf16* out, int candidates, int heads, int queries,
           int keys, float scale) {
  // Calls visit(first candidate, head, user). A candidate past the end reads as zeros.
  const auto for_each_pass = [&](auto visit) {
#pragma unroll 1
    for (int job = blockIdx.x; job < ceil_div(candidates, 2) * heads; job += gridDim.x) {
      const int first = job / heads * 2, second_user = user[min(first + 1, candidates - 1)];
#pragma unroll 1
      for (int owner = user[first];; owner = second_user) {
        visit(first, job % heads, owner);
        if (owner == second_user) break;
      }
    }
  };
  const auto produce = [&](auto& producer) {
    for_each_pass([&](int first, int head, int owner) {
      producer.feed({{first * heads + head, 0}, {(first + 1) * heads + head, 0}}, owner * heads + head,
                    ceil_div(keys, kKeys), [](int j) { return j * kKeys; });
    });
  };
  const auto consume = [&](auto& consumer) {
    for_each_pass([&](int first, int head, int owner) {
      const int64_t candidate = first + consumer.group;
      const bool is_mine = candidate < candidates && user[candidate] == owner;
      float sums[kDim / 2];
      consumer.attend(sums, ceil_div(keys, kKeys), [&](int j, auto& scores) {
        mask_scores(scores, keys - j * kKeys);
        return TileScales{scale};
      });
      store_sums(out + (candidate * heads + head) * queries * kDim, kDim, sums, is_mine ? queries : 0, kDim);
    });
  };
  Block<kDim>::run(q, k, v, produce, consume);
}

HONE_PLAN(Plan& plan, const Request& io) {
  const int shared = io.dim == 64 ? sizeof(Block<64>) : sizeof(Block<128>);
  if (plan.device.capability != 90 || io.dim > 128 || io.queries > 64 || shared > plan.device.shared_bytes)
    return plan.decline();
  const int blocks = min(ceil_div(io.candidates, 2) * io.heads, plan.device.multiprocessors),
            histories = io.users * io.heads;
  plan.launch(kernel("attend", io.dim), {.grid = blocks, .block = kFlashThreads, .shared = shared},
              tiles_of(io.q, io.candidates * io.heads, io.queries, io.dim, 64),
              tiles_of(io.k, histories, io.keys, io.dim, kKeys), tiles_of(io.v, histories, io.keys, io.dim, kKeys),
              io.user, io.out, io.candidates, io.heads, io.queries, io.keys, score_scale(io.dim));
}
