// FP8 attention on Hopper, for heads of 128, in two steps.
//
// The first rotates q and k, and rounds each block of 128 rows to FP8 with a scale of its own. Heads are padded to
// whole blocks. An FP8 product wants its depth innermost, so v is also transposed, with its keys in fp8_depth order.
// The second is hone/flash.cuh, with a block as its tile.
#include <hone/flash.cuh>
#include <hone/plan.cuh>

#include "quantize.cuh"

HONE_KNOB(kStages, 3, {2, 3, 4});
HONE_KNOB(kTakeTurns, 1, {0, 1});

constexpr int kDim = 128;
using Block = Flash<Fp8, kDim, kBlockRows, kStages, kTakeTurns>;

// Writes 16 keys of one column at a time. `to` is the block's first key in a matrix of `padded` columns.
__forceinline__ void store_transposed(const RowPieces<kDim>& rows, Fp8* to, int padded) {
  __shared__ __align__(16) uint8_t staged[kBlockRows][kDim + 16];
#pragma unroll
  for (int i = 0; i < 2 * rows.kCount; ++i) {
    store_narrow(reinterpret_cast<Fp8*>(&staged[rows.row(i / 2)][rows.column() + i % 2 * 16]),
                 rows.part<16>(i / 2, i % 2 * 16));
  }
  __syncthreads();
#pragma unroll
  for (int i = threadIdx.x; i < kDim * kBlockRows / 16; i += kQuantizeThreads) {
    const int column = i / 2 % kDim, first = (i / 2 / kDim * 2 + i % 2) * 16;
    Vector<uint32_t, 4> words{};
#pragma unroll
    for (int e = 0; e < 16; ++e) words[e / 4] |= uint32_t{staged[first + fp8_depth(e)][column]} << e % 4 * 8;
    store(reinterpret_cast<uint32_t*>(to + int64_t{column} * padded + first), words);
  }
}

// blockIdx.y chooses q, k or v. They lie one after another in `packed`, and so do their scales.
template <int kThreads>
__global__ void __launch_bounds__(kThreads)
    quantize(const Bf16* q, const Bf16* k, const Bf16* v, Fp8* packed, float* scales, int sequence) {
  const int blocks = ceil_div(sequence, kBlockRows), first = blockIdx.x % blocks * kBlockRows;
  const int64_t head = blockIdx.x / blocks, place = int64_t{blockIdx.y} * gridDim.x + blockIdx.x;
  const Bf16* tensor = blockIdx.y == 0 ? q : blockIdx.y == 1 ? k : v;
  RowPieces<kDim> rows(tensor + (head * sequence + first) * kDim, sequence - first);
  if (blockIdx.y < 2) rows.rotate();
  const float scale = rows.normalize();
  if (threadIdx.x == 0) scales[place] = scale;

  Fp8* block = packed + place * kBlockRows * kDim;
  if (blockIdx.y == 2) return store_transposed(rows, block - first * kDim + first, blocks * kBlockRows);
#pragma unroll
  for (int i = 0; i < 2 * rows.kCount; ++i) {
    store_narrow(block + rows.row(i / 2) * kDim + rows.column() + i % 2 * 16, rows.part<16>(i / 2, i % 2 * 16));
  }
}

template <bool kCausal>
__global__ void __launch_bounds__(kFlashThreads, 1)
    attend(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,
           const __grid_constant__ TensorMap v, const float* scales, Bf16* out, int heads, int sequence, float scale) {
  const int blocks = ceil_div(sequence, kBlockRows);
  const auto tiles_for = [&](int first) { return kCausal ? first / kBlockRows + 1 : blocks; };

  const auto produce = [&](auto& producer) {
    for_each_query_tile<kCausal>(heads, sequence, [&](int head, int first) {
      producer.feed({{head, first}, {head, first + 64}}, head, tiles_for(first), [](int j) { return j * kBlockRows; });
    });
  };
  const auto consume = [&](auto& consumer) {
    for_each_query_tile<kCausal>(heads, sequence, [&](int head, int first) {
      const int row = first + 64 * consumer.group;
      const float *of_k = scales + (heads + head) * blocks, *of_v = of_k + heads * blocks;
      const float of_q = scale * scales[head * blocks + first / kBlockRows];
      float sums[kDim / 2];
      consumer.attend(sums, tiles_for(first), [&](int j, auto& scores) {
        const TileScales tile{of_q * __ldg(of_k + j), __ldg(of_v + j)};
        mask_scores(scores, sequence - j * kBlockRows, kCausal ? row - j * kBlockRows : kBlockRows);
        return tile;
      });
      store_sums(out + (int64_t{head} * sequence + row) * kDim, kDim, sums, sequence - row, kDim);
    });
  };
  Block::run(q, k, v, produce, consume);
}

HONE_PLAN(Plan& plan, const Heads& io) {
  if (plan.device.capability != 90 || io.dim != kDim) return plan.decline();
  const int heads = io.batch * io.heads, padded = round_up(io.sequence, kBlockRows),
            blocks = heads * (padded / kBlockRows);
  const int64_t size = int64_t{blocks} * kBlockRows * kDim;
  const auto packed = plan.scratch<Fp8>(3 * size);
  const auto scales = plan.scratch<float>(3 * blocks);
  plan.launch(kernel("quantize", kQuantizeThreads), {.grid = {blocks, 3}, .block = kQuantizeThreads}, io.q, io.k, io.v,
              packed, scales, io.sequence);
  plan.launch(kernel("attend", io.causal),
              {.grid = min(blocks, plan.device.multiprocessors), .block = kFlashThreads, .shared = sizeof(Block)},
              tiles_of(packed, heads, padded, kDim, 64), tiles_of(packed + size, heads, padded, kDim, kBlockRows),
              tiles_of(packed + 2 * size, heads, kDim, padded, kDim), scales, io.out, heads, io.sequence,
              score_scale(kDim) / kDim);  // each rotation has stretched its rows by √kDim
}
