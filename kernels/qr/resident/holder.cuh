// A warpgroup that holds 64 columns C in its registers, from the first panel until they are factored themselves.
//
// It holds their transpose, so every product is its own left operand times a square in shared memory, and no sum
// crosses warps. A panel P is applied without its V: with Y = inverse(R') P'C, the top rows of C become -D Y, and the
// others lose P inverse(B + D R) (top rows + D Y). So P'C is summed while the panel is still being factored.
#pragma once

#include <hone/math.cuh>

#include "resident/courier.cuh"
#include "resident/last_square.cuh"

namespace resident {

template <int kPanels>
class Holder {
 public:
  static constexpr int kN = kPanels * kWidth, kLast = kPanels - 1;

  // The warpgroup has panels 2 group and 2 group + 1. `h` is its matrix's.
  __forceinline__ Holder(Memory& memory, int group, float* h) : memory(memory), group_(group), own_(group & 1), h_(h) {}

  // `tolerance` is the error that a column may have, over the matrix's 1-norm.
  __forceinline__ void run(float* tau, float tolerance) {
    load_columns(tolerance);
    int k = 0;
#pragma unroll 1
    for (; k < kLast; ++k) {
      if (k / 2 == group_) offer_panel(k);
      if (k == 2 * group_ + 1) break;
      apply_panel(k);
    }
    if (k == kLast) {
      meet();
      if (uniform(warp() % 4) == 0) {
        factor_last_square(memory.top_of(kLast), memory.tables.last, memory.unscale[kLast % kPanelsInBlock][lane()],
                           h_ + kLast * kWidth * (kN + 1), kN, tau + kLast * kWidth);
      }
    }

    // Stores to global memory hold up those to shared memory, so V waits for the end of the block's chain.
    const int first_own = 2 * (group_ - own_), end = min(first_own + kPanelsInBlock, kLast);
    if (end > first_own) memory.events[end - 1].u_inverse.wait(0);
#pragma unroll 1
    for (k = 2 * group_; k < min(2 * group_ + 2, kLast); ++k) write_reflectors(k);
  }

 private:
  // A thread has one column of each of the two panels, and of every eight rows the two from first_row().
  static __forceinline__ int column() { return threadIdx.x % 128 / 4; }
  static __forceinline__ int first_row() { return lane() % 4 * 2; }
  static constexpr int row_of(int i) { return i / 4 * 8 + i % 2; }
  static constexpr int side_of(int i) { return i / 2 % 2; }

  __forceinline__ void meet() const { barrier_sync(kHoldersBarrier + own_, 128); }
  __forceinline__ float* top_pair(int side, int eight) const {
    return &memory.top[own_][side * kWidth + column()][8 * eight + first_row()];
  }

  __forceinline__ void park_top(const Sums& square) const {
#pragma unroll
    for (int i = 0; i < 16; i += 2) store<2>(top_pair(side_of(i), i / 4), {square[i], square[i + 1]});
  }

  // Finds the registers of a square from kFirst up to kEnd by bisection, and parks it.
  template <int kFirst, int kEnd>
  __forceinline__ void park_square(int square) {
    if constexpr (kEnd - kFirst == 1) {
      park_top(c_[kFirst]);
      pin(c_[kFirst]);  // or the branches would copy their squares to one set of stores
    } else if constexpr (kEnd > kFirst) {
      constexpr int kMiddle = (kFirst + kEnd) / 2;
      square < kMiddle ? park_square<kFirst, kMiddle>(square) : park_square<kMiddle, kEnd>(square);
    }
  }

  __forceinline__ Vector<float, 4>& second(int eight) const {
    return memory.second(own_)[128 * eight + threadIdx.x % 128];
  }
  __forceinline__ void load_second(Sums& square) const {
#pragma unroll
    for (int i = 0; i < 16; i += 4) {
      const Vector<float, 4> four = second(i / 4);
      square[i] = four[0], square[i + 1] = four[1], square[i + 2] = four[2], square[i + 3] = four[3];
    }
  }

  // The 1-norm of a column's error, if it is rounded to 11 bits in the worst direction for each C'P, and the error
  // spreads over all rows. Errors that are alike telescope to twice one of them, and others add as squares.
  static __forceinline__ float error_of_rounding(float norm2, int panels) {
    const float squares = kN * (panels + 1);
    return panels == 0 ? 0 : 0x1p-11f * norm2 * squares * quick_inverse_root(squares);
  }

  // Floats that are not negative are ordered like their bits.
  static __forceinline__ void raise_bound(int& bits, float value) {
    const int most = __reduce_max_sync(kFullWarp, __float_as_int(value));
    if (lane() == 0) atomicMax(&bits, most);
  }

  // Scales each column to a norm between 1 and 2. One whose squares leave FP32's range is not for this kernel.
  __forceinline__ void load_columns(float tolerance) {
    const InputSquare* sides[2] = {memory.input[1 - own_][0], memory.input[1 - own_][2 * group_ < kLast]};
    float squares[2][2] = {}, sums[2] = {}, scale[2];
    memory.loaded[own_].wait(0);
#pragma unroll
    for (int i = 0; i < 16 * kPanels; ++i) {
      const float entry = sides[side_of(i)][i / 16].at(row_of(i % 16) + first_row(), column());
      c_[i / 16][i % 16] = entry;
      squares[side_of(i)][i % 2] = fmaf(entry, entry, squares[side_of(i)][i % 2]);
      if (side_of(i) == 0) sums[i % 2] += fabsf(entry);
    }
    bool in_range = true;
    float error = 0;
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const float total = warp_reduce<4>(squares[side][0] + squares[side][1]);
      const float norm = total * quick_inverse_root(total);
      in_range &= total > 1e-30f && total < 1e30f;
      const PowerOfTwo power = normalizer(norm);
      scale[side] = power.scale;
      memory.unscale[2 * own_ + side][column()] = power.unscale;
      error = fmaxf(error, error_of_rounding(norm, 2 * group_ + side));
    }
    memory.require(in_range);
    raise_bound(memory.norm1_needed[own_], error * quick_inverse(tolerance));
    if (group_ == 0) raise_bound(memory.norm1, warp_reduce<4>(sums[0] + sums[1]));
    meet();
#pragma unroll
    for (int i = 0; i < 16 * kPanels; ++i) c_[i / 16][i % 16] *= scale[side_of(i)];
    park_top(c_[0]);
#pragma unroll
    for (int i = 0; i < 16; i += 4) second(i / 4) = {c_[1][i], c_[1][i + 1], c_[1][i + 2], c_[1][i + 3]};
    announce(memory.unloaded);
  }

  // If the block's other warpgroup has panel k, everything waits for that, so it gets the tensor cores first.
  __forceinline__ void yield_to_panel(int k) const {
    if (k / 2 == (group_ ^ 1) && k < kLast) memory.events[k].panel.wait(0);
  }

  // Puts the warpgroup's own panel k, and its Gram matrix, into shared memory.
  __forceinline__ void offer_panel(int k) {
    SplitSquare* panel = memory.panel(k);
    const auto store_square = [&](SplitSquare& square, const float* values) {
      const Halves halves = split_eight(values);
      store_spaced(&square.pieces[0][0][warp() % 4 * 8], kEightRows, halves.high);
      store_spaced(&square.pieces[0][1][warp() % 4 * 8], kEightRows, halves.low);
    };
    if (k > 0) memory.wait_for_room(k);
    float top[8];
#pragma unroll
    for (int i = 0; i < 8; i += 2) {
      const Vector<float, 2> pair = load<2>(top_pair(k % 2, i / 2));
      top[i] = pair[0], top[i + 1] = pair[1];
    }
    const auto store_side = [&](int square, const Sums& entries) {
      float values[8];
#pragma unroll
      for (int i = 0; i < 8; ++i) values[i] = k % 2 ? entries[i / 2 * 4 + 2 + i % 2] : entries[i / 2 * 4 + i % 2];
      store_square(panel[square - k], values);
    };
#pragma unroll
    for (int square = kLast; square > 1; --square) {
      if (square <= k) break;
      store_side(square, c_[square]);
    }
    if (k == 0) {
      Sums entries;
      load_second(entries), store_side(1, entries);
    }
    store_square(panel[0], top);
    show_to_async_units();
    meet();

    Sums products[2] = {};  // of the high and low halves with each other
    float(&all)[32] = reinterpret_cast<float(&)[32]>(products);
    pin(products[0]), pin(products[1]);
    begin_mmas();
#pragma unroll 1
    for (int square = 0; square < kPanels - k; ++square) {
      const uint32_t upper = place_of(panel[0]) + square * kToNextSquare, lower = upper + 2 * kEightRows;
      start_shared_mma<Over::rows>(all, upper, upper, true);
      start_shared_mma<Over::rows>(all, lower, lower, true);
    }
    finish_mmas(products[0]), pin(products[1]);
#pragma unroll
    for (int i = 0; i < 16; i += 2) {
      store<2>(&memory.tables.gram[warp() % 4 * 16 + side_of(i) * 8 + lane() / 4][row_of(i) + first_row()],
               {products[0][i] + products[1][i], products[0][i + 1] + products[1][i + 1]});
    }
    announce(memory.events[k].panel);
  }

  // Adds the products of one part of C under the top square, the high or the low halves, with P.
  template <bool kLow>
  __forceinline__ void project_part(Sums& sums, int k, uint32_t panel) {
    const auto add_square = [&](int square, const Sums& entries) {
      const Halves tiles[2] = {split_eight(entries), split_eight(entries + 8)};
      begin_mmas();
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const uint32_t place = panel + square * kToNextSquare + 2 * kEightRows * i;
        if (!kLow) start_mma<Over::rows>(sums, tiles[i].high, place + kToLow, true);
        start_mma<Over::rows>(sums, kLow ? tiles[i].low : tiles[i].high, place, true);
      }
      finish_mmas(sums);
    };
#pragma unroll
    for (int square = kLast; square > 1; --square) {
      if (square <= k) return;
      if (kLow) pin(c_[square]);  // or the high halves would be kept from their pass
      add_square(square, c_[square]);
    }
    if (k > 0) return;
    Sums entries;
    load_second(entries), add_square(1, entries);
  }

  // sums = C'P. The top square is never rounded, as it has to agree with the one that is added later.
  __forceinline__ void project(Sums& sums, int k, uint32_t panel) {
    const bool needs_low = uniform(memory.norm1_needed[own_] > (memory.norm1 & ~kSentBits));
    Sums top;
#pragma unroll
    for (int i = 0; i < 16; i += 2) {
      const Vector<float, 2> pair = load<2>(top_pair(side_of(i), i / 4));
      top[i] = pair[0], top[i + 1] = pair[1];
    }
    const Halves tiles[2] = {split_eight(top), split_eight(top + 8)};
    begin_mmas();
    start_split_mma<Over::rows>(sums, tiles[0], panel + k * kToNextSquare, false);
    start_split_mma<Over::rows>(sums, tiles[1], panel + k * kToNextSquare + 2 * kEightRows, true);
    finish_mmas(sums);
    project_part<false>(sums, k, panel);
    if (__builtin_expect(needs_low, false)) project_part<true>(sums, k, panel);
  }

  // Writes the panel's rows of R from Y, and adds D times the top rows to Y.
  __forceinline__ void write_rows(Sums& y, int k, const Solver& solver) const {
    float* rows = h_ + (k * kWidth + first_row()) * kN + 2 * group_ * kWidth + column();
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const int panel = 2 * group_ + side;
      const float unscale = -memory.unscale[own_ * 2 + side][column()];
#pragma unroll
      for (int eight = 0; eight < 4; ++eight) {
        const Vector<float, 2> top = load<2>(top_pair(side, eight));
        const Vector<float, 2> sign = load<2>(&solver.sign[8 * eight + first_row()]);
#pragma unroll
        for (int e = 0; e < 2; ++e) {
          float& entry = y[4 * eight + 2 * side + e];
          if (k < panel && panel < kPanels) rows[(8 * eight + e) * kN + side * kWidth] = entry * sign[e] * unscale;
          entry = fmaf(sign[e], top[e], entry);
        }
      }
    }
  }

  __forceinline__ void apply_panel(int k) {
    const Solver& solver = memory.solver(k);
    const uint32_t panel = place_of(*memory.panel(k)) - k * kToNextSquare;  // where its square 0 would be
    Events& events = memory.events[k];
    Sums x = {};
    events.panel.wait(0);
    project(x, k, panel);
    events.r_inverse.wait(0);
    times_transpose(x, x, solver.r_inverse);
    yield_to_panel(k + 1);
    events.top_inverse.wait(0);
    write_rows(x, k, solver);
    times_transpose(x, x, solver.top_inverse);

    const Halves weights[2] = {split_eight(x), split_eight(x + 8)};
    const auto start_update = [&](int square, Sums& entries) {
      begin_mmas();
      start_split_mma<Over::columns, true>(entries, weights[0], panel + square * kToNextSquare, true);
      start_split_mma<Over::columns, true>(entries, weights[1], panel + square * kToNextSquare + 16, true);
      commit_mmas();
    };
    if (k == 0) {
      load_second(x), pin(x);
      start_update(1, x);
      wait_for_mmas(), pin(x), park_top(x);
    }
#pragma unroll
    for (int square = kLast; square > 1; --square) {
      if (square <= k) break;
      start_update(square, c_[square]);
    }
    wait_for_mmas();
#pragma unroll
    for (int square = 2; square < kPanels; ++square) pin(c_[square]);
    if (k > 0) park_square<2, kPanels>(k + 1);
    announce(events.released);
  }

  // V = P inverse(U) under the top square, 64 rows at a time.
  __forceinline__ void write_reflectors(int k) const {
    const uint32_t panel = place_of(*memory.panel(k)) - k * kToNextSquare;
    const uint32_t u_inverse = place_of(memory.u_inverse[k % kPanelsInBlock]);
#pragma unroll 1
    for (int square = kPanels - 2; square >= k; square -= 2) {
      Sums v = {};
      begin_mmas();
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const uint32_t left = panel + square * kToNextSquare + 16 * half, right = u_inverse + 2 * kEightRows * half;
        start_shared_mma<Over::columns>(v, left + kToLow, right, half > 0);
        start_shared_mma<Over::columns>(v, left, right + kToLow, true);
        start_shared_mma<Over::columns>(v, left, right, true);
      }
      finish_mmas(v);
      const int row = square * kWidth + warp() % 4 * 16 + lane() / 4;
      if (row >= (k + 1) * kWidth) {
        float* to = h_ + row * kN + k * kWidth + lane() % 4 * 2;
#pragma unroll
        for (int i = 0; i < 16; i += 2) store<2>(to + side_of(i) * 8 * kN + i / 4 * 8, {v[i], v[i + 1]});
      }
      __syncwarp();
    }
  }

  Memory& memory;
  const int group_, own_;  // the warpgroup's number in the matrix, and in the block
  float* const h_;
  Sums c_[kPanels];  // by squares of 32 rows; the current top square is parked in shared memory
};

}  // namespace resident
