// Applies panels to the strip C in registers: C' -= ((C' V) T) V'.
//
// A pass down the bands makes the dots C' V, and T turns them into weights. A pass across the reflectors then subtracts
// the weights times V'. Tensor cores cut their sums short, so each band's are summed apart and added in FP32.
#pragma once

#include "sweep/products.cuh"

constexpr float kUnpack = 1 / kPackedScale;

// Goes on from a product for kSlot that is under way.
template <int kSlot, typename Start, typename Finish>
__forceinline__ void continue_bands(BandSums& current, BandSums& next, int first, Start start, Finish finish) {
  if (kSlot == 0 || kSlot == first) {
    wait_for_products<0>(current);
    finish(kSlot, current);
  } else if constexpr (kSlot > 0) {
    start(kSlot - 1, next);
    wait_for_products<1>(current);
    finish(kSlot, current);
    continue_bands<kSlot - 1>(next, current, first, start, finish);
  }
}

// Calls start(slot, d) and finish(slot, d) from the last slot down to `first`, with two products under way at a time.
template <typename Start, typename Finish>
__forceinline__ void for_each_band(int first, Start start, Finish finish) {
  BandSums current = {}, next = {};
  start(kSlots - 1, current);
  continue_bands<kSlots - 1>(current, next, first, start, finish);
}

template <bool kBoth>
__forceinline__ void pass_down(Strip& strip, BandSums& dots, const Packed& packed, int group, int panel) {
  HONE_PHASE("down");
  const RightOperand<Sense::down> v(packed, group * kBandRows);
  LeftOperand<kBoth> left[2];
  for_each_band(
      Strip::first_slot(group, panel),
      [&](int slot, BandSums& d) {
        left[slot % 2].split(strip.bands[slot]);
        start_split_product(d, left[slot % 2], v, slot * kSlotRows);
      },
      [&](int, const BandSums& d) {
#pragma unroll
        for (int i = 0; i < 16; ++i) dots[i] = fmaf(LeftOperand<kBoth>::sum(d, i), kUnpack, dots[i]);
      });
}

template <bool kBoth>
__forceinline__ void pass_across(Strip& strip, const LeftOperand<kBoth>& weights, const Packed& packed, int group,
                                 int panel) {
  HONE_PHASE("across");
  const RightOperand<Sense::across> v(packed, group * kBandRows);
  for_each_band(
      Strip::first_slot(group, panel),
      [&](int slot, BandSums& d) { start_split_product(d, weights, v, slot * kSlotRows); },
      [&](int slot, const BandSums& d) {
#pragma unroll
        for (int i = 0; i < 16; ++i) {
          if (kBoth || i % 4 < 2) strip.bands[slot][i] = fmaf(weights.sum(d, i), -kUnpack, strip.bands[slot][i]);
        }
      });
}

// The warpgroup with the panel's top square makes the weights for both. The other hands it its dots, and gets the
// weights back in their place. It starts its pass across later, and so is the later one when it is to make the next.
template <bool kBoth>
__forceinline__ void trade_for_weights(LeftOperand<kBoth>& weights, BandSums& dots, const Packed& packed, int group,
                                       int panel) {
  HONE_PHASE("weights");
  constexpr int kPieces = kBoth ? 4 : 2;  // of 16 bytes
  const int maker = kBoth ? panel % 2 : 0;
  Vector<uint32_t, 4>* const first = held_shared(&shared().traded[maker][0][thread_from_here() % 128]);
  const auto place = [&](int i) -> auto& { return first[128 * i]; };
  const auto dot = [&](int i, int e) -> auto& { return dots[kBoth ? 4 * i + e : 8 * i + e / 2 * 4 + e % 2]; };
  const auto piece = [&](int i) -> auto& { return i < 2 ? weights.steps[i % 2].high : weights.steps[i % 2].low; };

  if (group == maker) {
    barrier_sync(kDotsOffered + maker, kWorkers);
#pragma unroll
    for (int i = 0; i < kPieces; ++i) {
      const Vector<uint32_t, 4> offered = place(i);
#pragma unroll
      for (int e = 0; e < 4; ++e) dot(i, e) += __uint_as_float(offered[e]);
    }
    BandSums product = {};
    weights.split(dots);
    start_split_product(product, weights, RightOperand<Sense::down>(packed, kN), 0);
    wait_for_products<0>(product);
#pragma unroll
    for (int i = 0; i < 16; ++i) dots[i] = weights.sum(product, i) * kUnpack;
    weights.split(dots);
#pragma unroll
    for (int i = 0; i < kPieces; ++i) place(i) = piece(i);
    barrier_arrive(kWeightsMade + maker, kWorkers);
  } else {
#pragma unroll
    for (int i = 0; i < kPieces; ++i) {
      Vector<uint32_t, 4> offered;
#pragma unroll
      for (int e = 0; e < 4; ++e) offered[e] = __float_as_uint(dot(i, e));
      place(i) = offered;
    }
    barrier_arrive(kDotsOffered + maker, kWorkers);
    barrier_sync(kWeightsMade + maker, kWorkers);
#pragma unroll
    for (int i = 0; i < kPieces; ++i) piece(i) = place(i), detail::pin(piece(i).values);
  }
}

// Without kBoth, the panel is the first of the strip, and is applied to the near side only.
template <bool kBoth>
__forceinline__ void reflect(Strip& strip, const Packed& packed, int group, int panel) {
  BandSums dots = {};
  LeftOperand<kBoth> weights;
  pass_down<kBoth>(strip, dots, packed, group, panel);
  trade_for_weights(weights, dots, packed, group, panel);
  pass_across(strip, weights, packed, group, panel);
}

// Applies the first `count` panels, as the courier brings them.
__forceinline__ void reflect_new_strip(Strip& strip, Receiver& receiver, int group, int count) {
#pragma unroll 1
  for (int panel = 0, box = 0; panel < count; ++panel, box = next_box(box, panel + 1 == count)) {
    HONE_PHASE("await");
    receiver.open(box);
    reflect<true>(strip, packed_in(box), group, panel);
    receiver.close(box);
  }
}
