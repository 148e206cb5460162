// Applies a panel's reflectors to the strip C in registers: C' -= ((C' V) T) V', with products of 22 bits.
//
// The left operands come from registers, and the sums of each product are the left operand of the next. Tensor cores
// cut their sums short, so each band's are summed apart and added in FP32.
//
// With kBoth, both sides of the strip are reflected. Else only the near side is, and its low halves ride in the far
// side's rows of the left operand.
#pragma once

#include "sweep/strip.cuh"

// A product sums down the rows of a packed band, or across its reflectors.
enum class Sense { down, across };

// The upper word of a descriptor: rows of 128 bytes as in a Tile, with 1,024 bytes from each eight to the next.
constexpr uint32_t kSwizzledRows = 1 << 30 | 1024 / 16;

// One wgmma of 64 x 32 x 16. wgmma.cuh has neither that width, nor a choice of the steps that make up a product.
template <Sense kSense>
__forceinline__ void start_step(BandSums& d, const Vector<uint32_t, 4>& a, uint32_t b, bool accumulate) {
#ifdef HONE_EMULATOR
  emulator::start_product(
      {Element::f16, kWidth, accumulate, kSense == Sense::down, d, a.values, 0, uint64_t{kSwizzledRows} << 32 | b});
#else
  asm volatile(
      "{ .reg .pred p; .reg .b64 b; setp.ne.b32 p, %21, 0; mov.b64 b, {%20, %23};"
      " wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16"
      " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15}, {%16,%17,%18,%19}, b, p, 1, 1, %22; }"
      : HONE_EIGHT(0), HONE_EIGHT(8)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b), "r"(int{accumulate}), "n"(int{kSense == Sense::down}),
        "n"(kSwizzledRows));
#endif
}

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
    start_step<kSense>(d, a.steps[step].high, b.at(row, step, true), step > 0);
    if (kBoth) start_step<kSense>(d, a.steps[step].low, b.at(row, step, false), true);
  }
#pragma unroll
  for (int step = 1; step >= 0; --step) start_step<kSense>(d, a.steps[step].high, b.at(row, step, false), true);
#ifdef HONE_EMULATOR
  ++emulator::product_queue().open_group;
#else
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#endif
}

// Goes on from a product for kSlot that is under way.
template <int kSlot, typename Start, typename Finish>
__forceinline__ void continue_bands(BandSums& current, BandSums& next, int first, Start start, Finish finish) {
  if constexpr (kSlot > 0) {
    if (kSlot > first) {
      start(kSlot - 1, next);
      wait_for_products<1>(current);
      finish(kSlot, current);
      return continue_bands<kSlot - 1>(next, current, first, start, finish);
    }
  }
  wait_for_products<0>(current);
  finish(kSlot, current);
}

// Calls start(slot, d) and finish(slot, d) from the last slot down to `first`, with two products under way at a time.
template <typename Start, typename Finish>
__forceinline__ void for_each_band(int first, Start start, Finish finish) {
  BandSums current = {}, next = {};
  start(kSlots - 1, current);
  continue_bands<kSlots - 1>(current, next, first, start, finish);
}

template <bool kBoth>
__forceinline__ void reflect(Strip& strip, const Packed& packed, int own_warp, int panel, int turn) {
  using Left = LeftOperand<kBoth>;
  constexpr float kUnpack = 1 / kPackedScale;
  const int group = own_warp / 4, first_slot = Strip::first_slot(group, panel);
  Left left[2];

  HONE_PHASE("down");
  const RightOperand<Sense::down> down(packed, group * kBandRows);
  BandSums dots = {};
  for_each_band(
      first_slot,
      [&](int slot, BandSums& d) {
        left[slot % 2].split(strip.bands[slot]);
        start_split_product(d, left[slot % 2], down, slot * kSlotRows);
      },
      [&](int, const BandSums& d) {
#pragma unroll
        for (int i = 0; i < 16; ++i) dots[i] = fmaf(Left::sum(d, i), kUnpack, dots[i]);
      });

  HONE_PHASE("weights");
  constexpr int kTraded = kBoth ? 16 : 8;
  const auto dot = [&](int i) -> float& { return dots[kBoth ? i : i / 2 * 4 + i % 2]; };
  Vector<float, 4> traded[kTraded / 4];
#pragma unroll
  for (int i = 0; i < kTraded; ++i) traded[i / 4][i % 4] = dot(i);
  offer_to_twin(traded, own_warp, turn);
  barrier_sync(kTwinsMeet + own_warp % 4, 64);
  add_from_twin(traded, own_warp, turn);
#pragma unroll
  for (int i = 0; i < kTraded; ++i) dot(i) = traded[i / 4][i % 4];

  BandSums product = {}, weights;
  left[0].split(dots);
  start_split_product(product, left[0], RightOperand<Sense::down>(packed, kN), 0);
  wait_for_products<0>(product);
#pragma unroll
  for (int i = 0; i < 16; ++i) weights[i] = Left::sum(product, i) * kUnpack;
  left[0].split(weights);

  HONE_PHASE("across");
  const RightOperand<Sense::across> across(packed, group * kBandRows);
  for_each_band(
      first_slot, [&](int slot, BandSums& d) { start_split_product(d, left[0], across, slot * kSlotRows); },
      [&](int slot, const BandSums& d) {
#pragma unroll
        for (int i = 0; i < 16; ++i) {
          if (kBoth || i % 4 < 2) strip.bands[slot][i] = fmaf(Left::sum(d, i), -kUnpack, strip.bands[slot][i]);
        }
      });
}
