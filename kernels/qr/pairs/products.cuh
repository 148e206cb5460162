// A warpgroup's products with its bands of a panel's V, at 22 bits: C'V, and C' += W'V'.
//
// The left operands come from registers, and the sums of each product are the left operand of the next. Tensor cores
// cut their sums short, so each band's are summed apart and added in FP32. All passes go up from the last step.
#pragma once

#include "pairs/strip.cuh"

constexpr float kUnpack = 1 / kPackedScale;

// A left operand of 64 x 32, in two parts of depth 16.
struct LeftOperand {
  Halves parts[2];

  __forceinline__ void split(const BandSums& sums) {
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      const float* x = sums + 8 * k;
      parts[k] = split_halves({x[0], x[1], x[2], x[3]}, {x[4], x[5], x[6], x[7]});
      detail::pin(parts[k].high.values), detail::pin(parts[k].low.values);
    }
  }
};

// Packed bands, a step apart, as right operands.
struct RightOperand {
  uint32_t start;  // the lower word of the first one's descriptor, which counts in 16 bytes

  // The shuffle keeps the descriptors' arithmetic in the uniform registers.
  __forceinline__ RightOperand(const void* packed, unsigned first_row)
      : start(uniform(1 << 16 | (shared_address(packed) + 128 * first_row) >> 4 & 0x3fff)) {}

  __forceinline__ uint32_t at(Sense sense, int step, int k, bool low) const {
    return start + (step * kStepRows * 128 + k * (sense == Sense::down ? 16 * 128 : 32) + low * 64) / 16;
  }
};

// Starts d = a b. Each part cuts the sum so far, so the largest come last: the high halves of the first reflectors.
template <Sense kSense>
__forceinline__ void start_split_product(BandSums& d, const LeftOperand& a, RightOperand b, int step) {
#ifndef HONE_EMULATOR
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#endif
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    start_part<kSense>(d, a.parts[k].high, b.at(kSense, step, k, true), k > 0);
    start_part<kSense>(d, a.parts[k].low, b.at(kSense, step, k, false), true);
  }
#pragma unroll
  for (int k = 1; k >= 0; --k) start_part<kSense>(d, a.parts[k].high, b.at(kSense, step, k, false), true);
#ifdef HONE_EMULATOR
  ++emulator::product_queue().open_group;
#else
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#endif
}

// Goes on from a product for kStep that is under way.
template <int kStep, typename Start, typename Finish>
__forceinline__ void continue_steps(BandSums& current, BandSums& next, int first, Start start, Finish finish) {
  if constexpr (kStep > 0) {
    if (__builtin_expect(kStep > first, true)) {
      start(kStep - 1, next);
      wait_for_products<1>(current);
      finish(kStep, current);
      return continue_steps<kStep - 1>(next, current, first, start, finish);
    }
  }
  wait_for_products<0>(current);
  finish(kStep, current);
}

// Calls start(step, d) and finish(step, d) from the last step up to `first`, with two products under way at a time.
template <typename Start, typename Finish>
__forceinline__ void for_each_step(int first, Start start, Finish finish) {
  if (first == kSteps) return;
  BandSums current, next;
  start(kSteps - 1, current);
  continue_steps<kSteps - 1>(current, next, first, start, finish);
}

// dots += C'V, over the steps from `first` on.
__forceinline__ void project(BandSums& dots, Strip& strip, RightOperand v, int first) {
  LeftOperand columns[2];
  const auto start = [&](int step, BandSums& d) {
    columns[step % 2].split(strip.bands[step]);
    start_split_product<Sense::down>(d, columns[step % 2], v, step);
  };
  for_each_step(first, start, [&](int, const BandSums& d) {
#pragma unroll
    for (int i = 0; i < 16; ++i) dots[i] = fmaf(d[i], kUnpack, dots[i]);
    detail::pin(dots);
  });
}

// C' += W'V', over the steps from `first` on. Without kBoth, the far side stays as it is.
template <bool kBoth>
__forceinline__ void update(Strip& strip, const LeftOperand& weights, RightOperand v, int first) {
  const auto start = [&](int step, BandSums& d) { start_split_product<Sense::across>(d, weights, v, step); };
  for_each_step(first, start, [&](int step, const BandSums& d) {
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      if (kBoth || i % 4 < 2) strip.bands[step][i] = fmaf(d[i], kUnpack, strip.bands[step][i]);
    }
    detail::pin(strip.bands[step]);
  });
}
