// Attention on Hopper, for any shape. One block stays on each multiprocessor and takes 128 queries at a time, so the
// loads for the next queries run under the last products and the stores of those before. hone/flash.cuh has the roles.
#include <hone/flash.cuh>
#include <hone/plan.cuh>

HONE_KNOB(kTileKeys, 128, {64, 128, 176});  // for heads of up to 128; wider ones leave registers for only 64
HONE_KNOB(kStages, 2, {2, 3});
HONE_KNOB(kTakeTurns, 1, {0, 1});

constexpr int keys_for(int dim) { return dim > 128 ? 64 : kTileKeys; }

template <int kDim>
using Block = Flash<Bf16, kDim, keys_for(kDim), kStages, kTakeTurns>;

template <int kDim, bool kCausal>
__global__ void __launch_bounds__(kFlashThreads, 1)
    attend(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,
           const __grid_constant__ TensorMap v, Bf16* out, int heads, int sequence, float scale) {
  constexpr int kKeys = keys_for(kDim);
  const auto tiles_for = [&](int first) { return ceil_div(kCausal ? min(first + 128, sequence) : sequence, kKeys); };

  const auto produce = [&](auto& producer) {
    for_each_query_tile<kCausal>(heads, sequence, [&](int head, int first) {
      producer.feed({{head, first}, {head, first + 64}}, head, tiles_for(first), [](int j) { return j * kKeys; });
    });
  };
  const auto consume = [&](auto& consumer) {
    for_each_query_tile<kCausal>(heads, sequence, [&](int head, int first) {
      const int row = first + 64 * consumer.group;
      float sums[kDim / 2];
      consumer.attend(sums, tiles_for(first), [&](int j, auto& scores) {
        mask_scores(scores, sequence - j * kKeys, kCausal ? row - j * kKeys : kKeys);
        return TileScales{scale};
      });
      store_sums(out + (int64_t{head} * sequence + row) * kDim, kDim, sums, sequence - row, kDim);
    });
  };
  Block<kDim>::run(q, k, v, produce, consume);
}

HONE_PLAN(Plan& plan, const Heads& io) {
  const int shared = io.dim == 64 ? sizeof(Block<64>) : io.dim == 128 ? sizeof(Block<128>) : sizeof(Block<256>);
  if (plan.device.capability != 90 || shared > plan.device.shared_bytes) return plan.decline();
  const int heads = io.batch * io.heads, keys = keys_for(io.dim);
  const int blocks = min(heads * ceil_div(io.sequence, 128), plan.device.multiprocessors);
  plan.launch(kernel("attend", io.dim, io.causal), {.grid = blocks, .block = kFlashThreads, .shared = shared},
              tiles_of(io.q, heads, io.sequence, io.dim, 64), tiles_of(io.k, heads, io.sequence, io.dim, keys),
              tiles_of(io.v, heads, io.sequence, io.dim, keys), io.out, heads, io.sequence, score_scale(io.dim));
}
