// From each warpgroup's part of C'V to the weights -W' = -C'V T, with the same bits in all four.
//
// Each warp of a block takes eight columns of C. It adds the part of the block's other warpgroup, trades the sum with
// its twin in the other block, and multiplies by T.
#pragma once

#include "pairs/products.cuh"
#include "strips/exchange.cuh"

// What the warps of a block hand to each other.
struct WeightMemory {
  SharedShare parts[kWarps];
  alignas(16) uint32_t words[4][2][2][2][2][32];  // [warp][high or low][16 reflectors][8 reflectors][half of the strip]
};

// What the other block writes to. Rounds alternate between two places, since it may be one ahead.
struct Trade {
  SharedShare shares[2][kWarps];
  Barrier arrived[2][kWarps];
};

// The blocks of T' on and under its diagonal, as left operands.
struct TransposedT {
  Halves blocks[3];

  __forceinline__ TransposedT(PackedTile* t) {
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const int row = lane() % 8 + lane() / 16 * 8, piece = (i + 1) / 2 * 2 + lane() / 8 % 2;
      blocks[i] = {load_matrices<true>(&t[i / 2].at(row, piece)), load_matrices<true>(&t[i / 2].at(row, 4 + piece))};
    }
  }

  // T' V'C for eight columns of C, times `scale`. Each register has two columns of one reflector.
  __forceinline__ Halves times(const Halves& share, float scale) const {
    float small[2][4] = {}, large[2][4] = {};
#pragma unroll
    for (int i = 2; i >= 0; --i) {  // the largest products come last
      const int k = i / 2 * 2, part = (i + 1) / 2;
      mma_f16(large[part], blocks[i].high, share.high[k], share.high[k + 1]);
      mma_f16(small[part], blocks[i].low, share.high[k], share.high[k + 1]);
      mma_f16(small[part], blocks[i].high, share.low[k], share.low[k + 1]);
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) large[i / 4][i % 4] += small[i / 4][i % 4];
    return split_halves(large[0], large[1], scale);
  }
};

__forceinline__ Share operator+(const Share& a, const Share& b) {
  return sum_shares<2>([&](int i) { return i == 0 ? a : b; });
}

// The block meets twice. While the sums travel, each warp calls meanwhile().
template <typename Meanwhile>
__forceinline__ void make_weights(Halves (&weights)[2], const StepSums& part, PackedTile* packed_t,
                                  WeightMemory& memory, Trade& trade, unsigned round, int own_warp,
                                  Meanwhile meanwhile) {
  const int half = own_warp / 4;
  Share kept, given;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const float left = part[i / 2][i % 2], right = part[i / 2][2 + i % 2];
    kept.halves[i / 4][i % 4] = half == 0 ? left : right, given.halves[i / 4][i % 4] = half == 0 ? right : left;
  }
  memory.parts[own_warp ^ 4].put(given);
  __syncthreads();

  const Share of_block = kept + memory.parts[own_warp].get();
  SharedShare& place = trade.shares[round % 2][own_warp];
  Barrier& arrived = trade.arrived[round % 2][own_warp];
#pragma unroll
  for (int i = 0; i < 2; ++i) send(cluster_rank() ^ 1, place.halves[i][lane()], of_block.halves[i], arrived);
  if (lane() == 0) arrived.expect(sizeof(SharedShare));
  const TransposedT t(packed_t);
  meanwhile();
  arrived.wait(round / 2);

  const Halves halves = t.times((of_block + place.get()).split(1 / kPackScale), -1 / (kPackScale * kPackScale));
  auto& words = memory.words[own_warp % 4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    words[0][i / 2][i % 2][half][lane()] = halves.high[i], words[1][i / 2][i % 2][half][lane()] = halves.low[i];
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    weights[k] = {load_matrices<true>(reinterpret_cast<const Piece*>(words[0][k]) + lane()),
                  load_matrices<true>(reinterpret_cast<const Piece*>(words[1][k]) + lane())};
  }
}
