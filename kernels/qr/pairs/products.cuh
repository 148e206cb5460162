// A warpgroup's two products with its rows of a panel's V, at 22 bits: C'V, and C' += W'V'.
//
// Both go up from the last step of two tiles. Tensor cores cut their sums short, so the large products of each step are
// summed apart and added in FP32. That arithmetic runs while other products are under way.
#pragma once

#include "pairs/layout.cuh"

// The sums of 64 columns of C by 32 reflectors, or by 32 rows.
using Sums = float[16];

// d (+)= a b, over a depth of 16. The library's products are at least 64 wide.
template <bool kByRows>
__forceinline__ void narrow_product(Sums& d, const Piece& a, uint64_t b, bool accumulate) {
#ifdef HONE_EMULATOR
  emulator::start_product({Element::f16, 32, accumulate, kByRows, d, a.values, 0, b});
#else
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %21, 0; wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16"
      " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15}, {%16,%17,%18,%19}, %20, p, 1, 1, %22; }"
      : HONE_EIGHT(0), HONE_EIGHT(8)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(int{accumulate}), "n"(int{kByRows}));
#endif
}

// Starts the products that issue() names, as one group.
template <typename Issue>
__forceinline__ void start_group(Issue issue) {
#ifdef HONE_EMULATOR
  issue();
  ++emulator::product_queue().open_group;
#else
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  issue();
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#endif
}

__forceinline__ void pin(Halves (&operands)[2]) {
#pragma unroll
  for (Halves& operand : operands) hone::detail::pin(operand.high.values), hone::detail::pin(operand.low.values);
}

// Calls visit(kStep), visit(kStep - 1)... for as long as it returns true. Each step is a constant once this is inlined.
template <int kStep, typename Visit>
__forceinline__ void count_down(Visit visit) {
  if (!visit(kStep)) return;
  if constexpr (kStep > 0) count_down<kStep - 1>(visit);
}

// The low word of a tile's descriptor, which counts in units of 16 bytes.
__forceinline__ uint32_t operand_address(const PackedTile& tile) {
  return shared_address(&tile) >> 4 & 0x3fff | 1 << 16;
}

// A warpgroup's tiles of a panel, as right operands. Those from kSplitStep on may lie apart from the others.
template <int kSplitStep>
struct PackedOperand {
  uint32_t upper, lower;  // the operand_address() that step 0 would have in either part

  __forceinline__ uint64_t at(int step, int tile, int piece) const {
    constexpr uint64_t kSwizzledRows = uint64_t{1} << 62 | uint64_t{1024 >> 4} << 32;  // of 128 bytes each
    return kSwizzledRows | (step < kSplitStep ? upper : lower) + (kStepTiles * step + tile) * kTileRows * 8 + piece;
  }
};

// Starts d = a[0] b(0) + a[1] b(1), where b(k) is a tile of the step if kByRows, and else the transpose of 16 of its
// reflectors. Each instruction cuts the sum so far, so the largest products come last.
template <bool kByRows, typename Operand>
__forceinline__ void start_split_product(Sums& d, Halves (&a)[2], Operand v, int step) {
  const auto b = [&](int k, int low) { return v.at(step, kByRows ? k : 0, 4 * low + (kByRows ? 0 : 2 * k)); };
  hone::detail::pin(d);
  start_group([&] {
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      narrow_product<kByRows>(d, a[k].low, b(k, 0), k > 0);
      narrow_product<kByRows>(d, a[k].high, b(k, 1), true);
    }
#pragma unroll
    for (int k = 1; k >= 0; --k) narrow_product<kByRows>(d, a[k].high, b(k, 0), true);
  });
}

// Starts the product of a step's rows of C with V. `columns` holds their halves meanwhile.
template <typename Operand>
__forceinline__ void start_projection(Sums& sums, Halves (&columns)[2], const StepSums& rows, Operand v, int step) {
#pragma unroll
  for (int i = 0; i < 2; ++i) columns[i] = split_halves(rows[2 * i], rows[2 * i + 1]);
  pin(columns);
  start_split_product<true>(sums, columns, v, step);
}

// Waits until at most kPending later products are unfinished, and adds `sums` to `total`.
template <int kPending>
__forceinline__ void finish_into(StepSums& total, Sums& sums) {
  wait_for_products<kPending>(sums);
#pragma unroll
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int e = 0; e < 4; ++e) total[i][e] += sums[4 * i + e];
    hone::detail::pin(total[i]);
  }
}

// total += C'V, over the steps from `first` on.
template <typename Team, typename Operand>
__forceinline__ void project(StepSums& total, Strip<Team>& strip, Operand v, int first) {
#pragma unroll
  for (int step = Team::kSteps - 1; step >= 0; --step) {
    if (step < first) break;
    Halves columns[2];
    Sums sums;
    start_projection(sums, columns, strip.steps[step], v, step);
    finish_into<0>(total, sums);
  }
}

// C' += W'V', over the steps from `first` on. Each of `weights` is for 16 reflectors.
template <typename Team, typename Operand>
__forceinline__ void update(Strip<Team>& strip, Halves (&weights)[2], Operand v, int first) {
  pin(weights);
#pragma unroll
  for (int step = Team::kSteps - 1; step >= 0; --step) {
    if (step < first) break;
    Sums change;
    start_split_product<false>(change, weights, v, step);
    finish_into<0>(strip.steps[step], change);
  }
}

// update() with one panel and project() with the next, step by step. Splitting C takes longer than its own products,
// and so hides behind both. await(step) comes before the first use of that step of the next V.
template <typename Team, typename Operand, typename Await>
__forceinline__ void update_and_project(StepSums& total, Strip<Team>& strip, Halves (&weights)[2], Operand v,
                                        Operand next_v, int panel, Await await) {
  constexpr int kLast = Team::kSteps - 1;
  const int first = first_step(panel);
  Sums change, sums = {};
  Halves columns[2];
  StepSums top;  // the rows of the first step
  pin(weights);
  start_split_product<false>(change, weights, v, kLast);
  count_down<kLast>([&](int step) {  // the step's update is under way, and behind it the projection of the one below
    step == kLast ? finish_into<0>(strip.steps[step], change) : finish_into<1>(strip.steps[step], change);
    if (__builtin_expect(step == 0 || step <= first, false)) {
#pragma unroll
      for (int i = 0; i < 16; ++i) top[i / 4][i % 4] = strip.steps[step][i / 4][i % 4];
      wait_for_products<0>(sums);
      return false;
    }
    start_split_product<false>(change, weights, v, step - 1);
    if (step < kLast) finish_into<1>(total, sums);
    await(step);
    start_projection(sums, columns, strip.steps[step], next_v, step);
    return true;
  });
  finish_into<0>(total, sums);
  if (first_step(panel + 1) == first) {
    await(first);
    start_projection(sums, columns, top, next_v, first);
    finish_into<0>(total, sums);
  }
}
