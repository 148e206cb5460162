// Products of 64 x 32 x 32 with 22 bits, of a warpgroup's registers and a band of a packed panel.
//
// The sums of each product can be the left operand of the next. With kBoth, both sides of the strip take part. Else
// only the near side does, and its low halves ride in the far side's rows of the left operand.
#pragma once

#include "sweep/strip.cuh"

// A left operand of 64 x 32. Without kBoth, all of it is in `high`.
template <bool kBoth>
struct LeftOperand {
  Halves steps[2];

  __forceinline__ void split(const BandSums& sums) {
#pragma unroll
    for (int step = 0; step < 2; ++step) {
      const float* x = sums + 8 * step;
      Halves& halves = steps[step] = split_halves({x[0], x[1], x[2], x[3]}, {x[4], x[5], x[6], x[7]});
      if (!kBoth) halves.high[1] = halves.low[0], halves.high[3] = halves.low[2];
      detail::pin(halves.high.values);
      if (kBoth) detail::pin(halves.low.values);
    }
  }

  // Sum i of a product. Without kBoth, only those of the near side have a meaning.
  static __forceinline__ float sum(const BandSums& d, int i) { return kBoth ? d[i] : i % 4 < 2 ? d[i] + d[i + 2] : 0; }
};

// The packed band at row `first`, as the right operand of a product.
template <Sense kSense>
struct RightOperand {
  uint32_t start;  // the lower word of its descriptor, which counts in 16 bytes

  __forceinline__ RightOperand(const Packed& packed, int first)
      : start(1 << 16 | shared_address(packed.values[first]) >> 4 & 0x3fff) {}

  // `row` is from `first` on.
  __forceinline__ uint32_t at(int row, int step, bool low) const {
    return start + (row * 128 + step * (kSense == Sense::down ? 16 * 128 : 32) + low * 64) / 16;
  }
};

// Starts d = a b. Each step cuts the sum so far, so the largest come last: the high halves of the first reflectors.
template <bool kBoth, Sense kSense>
__forceinline__ void start_split_product(BandSums& d, const LeftOperand<kBoth>& a, RightOperand<kSense> b, int row) {
#ifndef HONE_EMULATOR
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#endif
#pragma unroll
  for (int step = 0; step < 2; ++step) {
    start_part<kSense>(d, a.steps[step].high, b.at(row, step, true), step > 0);
    if (kBoth) start_part<kSense>(d, a.steps[step].low, b.at(row, step, false), true);
  }
#pragma unroll
  for (int step = 1; step >= 0; --step) start_part<kSense>(d, a.steps[step].high, b.at(row, step, false), true);
#ifdef HONE_EMULATOR
  ++emulator::product_queue().open_group;
#else
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#endif
}
