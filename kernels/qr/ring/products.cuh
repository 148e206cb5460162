// A holder's products with squares in shared memory. Operands have 22 bits, and each square's product is summed apart.
//
// A holder has its two strips as their transposes, so that the sums of each product are the left operand of the next.
#pragma once

#include "ring/layout.cuh"

namespace ring {

// In Sums, a thread has one column of each side's strip, and these rows of a square.
__forceinline__ int held_column(Seat seat) { return 8 * seat.part + column_at(seat.g()); }
__forceinline__ int held_row(Seat seat, int i) { return i / 4 * 8 + 2 * seat.t() + i % 2; }
constexpr int side_of(int i) { return i / 2 % 2; }

// A left operand of 64 x 32.
struct Operand {
  Halves halves[2];

  __forceinline__ void set(const Sums& x, float scale = 1) {
    Sums scaled;
#pragma unroll
    for (int i = 0; i < 16; ++i) scaled[i] = x[i] * scale;
    halves[0] = split_eight(scaled), halves[1] = split_eight(scaled + 8);
  }

  // Has the splitting done before a wait, instead of after it.
  __forceinline__ void settle_words() {
#pragma unroll
    for (int i = 0; i < 8; ++i) settle(halves[i / 4].high[i % 4]), settle(halves[i / 4].low[i % 4]);
  }
};

// Starts d = a b. Each instruction cuts the sum so far, so the large products come last. If its errors are to be
// amplified later, it has the product of the two low halves too.
template <Over kOver, bool kAmplified>
__forceinline__ void start_square_product(Sums& d, const Operand& a, const SplitSquare& b) {
  constexpr int kStep = kOver == Over::rows ? 2 * kEightRows : 16;
  const uint32_t place = place_of(b);
  begin_mmas();
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    start_mma<kOver>(d, a.halves[i].low, place + i * kStep, i > 0);
    start_mma<kOver>(d, a.halves[i].high, place + i * kStep + kToLow, true);
    if (kAmplified) start_mma<kOver>(d, a.halves[i].low, place + i * kStep + kToLow, true);
  }
#pragma unroll
  for (int i = 1; i >= 0; --i) start_mma<kOver>(d, a.halves[i].high, place + i * kStep, true);
  commit_mmas();
}

template <Over kOver, bool kAmplified>
__forceinline__ void square_product(Sums& d, const Operand& a, const SplitSquare& b) {
  start_square_product<kOver, kAmplified>(d, a, b);
  wait_for_mmas(), pin(d);
}

// Takes an update from x. It has been through three products, whose cut sums have shrunk it by between nothing and a
// few eps, so it gets one eps back.
__forceinline__ void subtract_update(Sums& x, const Sums& update) {
#pragma unroll
  for (int i = 0; i < 16; ++i) x[i] = fmaf(update[i], -(1 + FLT_EPSILON) / kWeightScale, x[i]);
}

}  // namespace ring
