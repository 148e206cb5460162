// Sparse attention on Hopper, for heads of up to 128. After the router it is hone/flash.cuh with a block as its tile,
// and only the producer knows which blocks it brings.
#include <hone/flash.cuh>

#include "router.cuh"

HONE_KNOB(kStages, 2, {2, 3});
HONE_KNOB(kTakeTurns, 1, {0, 1});

template <int kDim>
using Block = Flash<Bf16, kDim, kBlock, kStages, kTakeTurns>;

template <int kDim>
__global__ void __launch_bounds__(kFlashThreads, 1)
    attend(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,
           const __grid_constant__ TensorMap v, const int* chosen, Bf16* out, int heads, int sequence, int kept,
           float scale) {
  const auto choice_of = [&](int head, int first) {
    return chosen + (int64_t{head} * ceil_div(sequence, kBlock) + first / kBlock) * kept;
  };
  const auto produce = [&](auto& producer) {
    for_each_query_tile<false>(heads, sequence, [&](int head, int first) {
      const int* choice = choice_of(head, first);
      producer.feed({{head, first}, {head, first + 64}}, head, kept, [&](int j) { return __ldg(choice + j) * kBlock; });
    });
  };
  const auto consume = [&](auto& consumer) {
    for_each_query_tile<false>(heads, sequence, [&](int head, int first) {
      const int row = first + 64 * consumer.group, in_last = sequence - choice_of(head, first)[kept - 1] * kBlock;
      float sums[kDim / 2];
      consumer.attend(sums, kept, [&](int j, auto& scores) {
        mask_scores(scores, j == kept - 1 ? in_last : kBlock);
        return TileScales{scale};
      });
      store_sums(out + (int64_t{head} * sequence + row) * kDim, kDim, sums, sequence - row, kDim);
    });
  };
  Block<kDim>::run(q, k, v, produce, consume);
}

HONE_PLAN(Plan& plan, const Heads& io) {
  const int shared = io.dim == 64 ? sizeof(Block<64>) : sizeof(Block<128>);
  if (plan.device.capability != 90 || io.dim > 128 || shared > plan.device.shared_bytes) return plan.decline();
  const Routes routes = route(plan, io);
  const int heads = io.batch * io.heads,
            blocks = min(heads * ceil_div(io.sequence, kBlock), plan.device.multiprocessors);
  plan.launch(kernel("attend", io.dim), {.grid = blocks, .block = kFlashThreads, .shared = shared},
              tiles_of(io.q, heads, io.sequence, io.dim, 64), tiles_of(io.k, heads, io.sequence, io.dim, kBlock),
              tiles_of(io.v, heads, io.sequence, io.dim, kBlock), routes.chosen, io.out, heads, io.sequence,
              routes.kept, score_scale(io.dim));
}
