// The middle of a reflection C -= V W: sums the warps' parts of C'V over the team, and makes W' = C'V T of them.
#pragma once

#include "strips/exchange.cuh"
#include "strips/mailbox.cuh"

// Panels are applied forwards to make Q'C, and backwards, each with the transpose of its T, to make Q C.
enum class Direction { forwards, backwards };

// C'V in the lanes of a warp: [pair of columns][16 reflectors][8 reflectors].
using Products = float[2][2][2][4];

// One part of -W', as 8 x 8 matrices of halves: [pair of columns][16 reflectors][8 reflectors][column of the pair].
struct SharedWeights {
  alignas(16) uint32_t words[2][2][2][2][32];

  __forceinline__ void put(int share, const Piece& halves) {
#pragma unroll
    for (int i = 0; i < 4; ++i) words[share >> 1][i / 2][i % 2][share & 1][lane()] = halves[i];
  }

  // As a left operand.
  __forceinline__ Piece get(int pair, int half) const {
    return load_matrices<false>(reinterpret_cast<const Piece*>(words[pair][half]) + lane());
  }
};

template <int kWarps>
struct ReflectMemory {
  SharedShare partial[kWarps][kShares];  // each warp's part of C'V
  PackedTiles<2> t[2];                   // panels alternate
  SharedWeights high, low;
};

// A share of C'V times T. Both are split at any precision, since the product may cancel, which reflect()'s allowance
// would not notice. The share has only eight rows, so its low halves ride in the other eight.
// A weight grows by `boost` times itself, unless no low half had a part in it: such short products are never cut.
__forceinline__ Share times_t(const Share& sums, const Halves (&t)[2][2], float boost) {
  const Halves halves = sums.split(1 / kPackedScale);
  Share weights;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    float small[2][4] = {}, large[2][4] = {};
#pragma unroll
    for (int k = 1; k >= 0; --k) {  // each instruction cuts the sum so far, so the largest products come last
      const Halves left = {{halves.high[2 * k], halves.low[2 * k], halves.high[2 * k + 1], halves.low[2 * k + 1]}};
      mma<false>(large, left, t[k][half]);
      mma<false>(small, left, {t[k][half].low});
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int b = i / 2, e = i % 2;
      const float rest = large[b][2 + e] + (small[b][e] + small[b][2 + e]);
      weights.halves[half][i] = large[b][e] + (boost == 0 || rest == 0 ? rest : fmaf(large[b][e], boost, rest));
    }
  }
  return weights;
}

// Leaves -W' in `memory`, for after the block's next barrier. The warps with a share call in_transit() while that
// travels, and then with_share(their part of W'). The others call meanwhile().
template <typename Team, bool kSplit, Direction kDirection = Direction::forwards, typename InTransit,
          typename WithShare, typename Meanwhile>
__forceinline__ void make_weights(const Products& mine, PackedTiles<2>& packed_t, ReflectMemory<Team::kWarps>& memory,
                                  Exchange<Team::kBlocks>& exchange, unsigned round, int own_warp, InTransit in_transit,
                                  WithShare with_share, Meanwhile meanwhile, float boost = 0) {
#pragma unroll
  for (int share = 0; share < kShares; ++share) {
    Share part;
#pragma unroll
    for (int i = 0; i < 8; ++i) part.halves[i / 4][i % 4] = mine[share / 2][i / 4][i / 2 % 2][share % 2 * 2 + i % 2];
    memory.partial[own_warp][share].put(part);
  }
  __syncthreads();

  if (own_warp < kShares) {
    const Share sums = sum_shares<Team::kWarps>([&](int other) { return memory.partial[other][own_warp].get(); });
    Halves t[2][2];
    const Share total = exchange.sum(round, own_warp, sums, [&] {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        t[i / 2][i % 2] = kDirection == Direction::forwards
                              ? PackedTiles<2>::load_halves<true, true>(&packed_t.high(i / 2)[i % 2][lane()])
                              : PackedTiles<2>::load_halves<false, true>(&packed_t.high(i % 2)[i / 2][piece_across()]);
      }
      in_transit();
    });
    const Share weights = times_t(total, t, boost);
    const Halves halves = weights.split(-1 / (kPackedScale * kPackedScale));
    memory.high.put(own_warp, halves.high);
    if (kSplit) memory.low.put(own_warp, halves.low);
    with_share(weights);
  } else {
    exchange.stand_by();
    meanwhile();
  }
}
