// From each seat's part of C'V to the weights W' = -(C'V) T, with the same bits in all four.
//
// Each seat multiplies its own part by T. Then each twin adds up the block's products for half of the reflectors, and
// sends them to both twins of the other block. While they travel, the twins swap their halves.
#pragma once

#include "pairs/products.cuh"

class Weigher {
 public:
  __forceinline__ Weigher(int own_warp) : warp_(own_warp) {}

  // `own` is the lane. It calls meanwhile() after the last use of T.
  template <typename Meanwhile>
  __forceinline__ void weigh(LeftOperand& weights, const BandSums& dots, RightOperand t, int own, Meanwhile meanwhile) {
    BandSums sums;
    weights.split(dots);
    start_split_product<Sense::down>(sums, weights, t, 0);
    wait_for_products<0>(sums);

    HONE_PHASE("trade");
    const int twins = warp_ % 4;
    auto& of_peer = trade().of_peer[round_ % 2];
    Barrier& traded = signals().traded[round_ % 2][twins];
    warp_ < 4 ? add_in_block<0>(sums, own) : add_in_block<1>(sums, own);
    meanwhile();
    traded.wait(round_++ / 2);

    HONE_PHASE("weights");
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Quad sent = of_peer[twins + i / 2 * 4][i % 2][own];
#pragma unroll
      for (int e = 0; e < 4; ++e) sums[4 * i + e] += sent[e];
    }
    weights.split(sums);
  }

 private:
  using Quad = Vector<float, 4>;

  static __forceinline__ Trade& trade() { return shared().reflecting.trade; }

  // For the twin that has that half. Each slot is written by the twin that read it last.
  template <int kHalf>
  __forceinline__ void add_in_block(BandSums& sums, int own) const {
    const int twins = warp_ % 4, kept = twins + 4 * kHalf, given = twins + 4 * (1 - kHalf);
    float *of_kept = sums + 8 * kHalf, *of_given = sums + 8 * (1 - kHalf);
    const auto quad = [](const float* x, int i) { return Quad{x[4 * i], x[4 * i + 1], x[4 * i + 2], x[4 * i + 3]}; };
    auto& slots = trade().of_twin;
    Barrier& traded = signals().traded[round_ % 2][twins];

#pragma unroll
    for (int i = 0; i < 2; ++i) slots[given][i][own] = quad(of_given, i);
    barrier_sync(kTwinsMeet + twins, 64);
    const Quad of_twin[2] = {slots[kept][0][own], slots[kept][1][own]};
#pragma unroll
    for (int i = 0; i < 8; ++i) of_kept[i] = fmaf(of_twin[i / 4][i % 4], -kUnpack, -kUnpack * of_kept[i]);
#pragma unroll
    for (int i = 0; i < 2; ++i) send(trade().of_peer[round_ % 2][kept][i][own], quad(of_kept, i), traded);

#pragma unroll
    for (int i = 0; i < 2; ++i) slots[kept][i][own] = quad(of_kept, i);
    if (kHalf == 0 && own == 0) traded.expect(2 * sizeof(Trade::Half));
    __syncwarp();
    barrier_sync(kTwinsMeet + twins, 64);
    const Quad of_block[2] = {slots[given][0][own], slots[given][1][own]};
#pragma unroll
    for (int i = 0; i < 8; ++i) of_given[i] = of_block[i / 4][i % 4];
  }

  const int warp_;
  unsigned round_ = 0;
};
