// A warpgroup that keeps two strips C in squares of 32 rows, and applies each panel on their left: C' -= (C'Y) M Y'.
#pragma once

#include <hone/opaque.cuh>

#include "ring/guards.cuh"
#include "ring/input.cuh"
#include "ring/mail.cuh"

namespace ring {

class Holder {
 public:
  // `mail` is the matrix's.
  __forceinline__ Holder(Memory& memory, const Job& job, Mail* mail, int holder)
      : memory_(memory), job_(job), mail_(mail), holder_(holder) {}

  __forceinline__ void run() {
    // In a rehearsal, one holder offers the first panel, and the second holders of the other blocks apply it.
    if (!job_.rehearses || holds(job_.first)) load_strips();
    if (job_.rehearses && (holder_ == 0 || owns(job_.first))) return;
#pragma unroll 1
    for (int k = job_.first; k < strip_of(holder_, 1); ++k) {
      Operand weights;
      make_weights(k, weights);
      update(k, weights);
      if (job_.rehearses) return;
      if (holds(k + 1)) {
        send_panel(k + 1);
        if (k + 1 < kLast) memory_.events[k + 1].top.wait(0);  // the elimination would have to wait for write_r()
      }
      write_r(k, weights);
    }
  }

 private:
  static __forceinline__ unsigned member() { return thread_from_here() % kGroupThreads; }
  __forceinline__ bool holds(int strip) const { return strip == strip_of(holder_, 0) || strip == strip_of(holder_, 1); }

  // The first squares are always parked, and each later one from when it becomes the top.
  __forceinline__ void park(unsigned square, const Sums& x) const {
#pragma unroll
    for (int i = 0; i < 16; i += 4) {
      memory_.parked[holder_][square % kParked][i / 4][member()] = {x[i], x[i + 1], x[i + 2], x[i + 3]};
    }
  }
  __forceinline__ void fetch(unsigned square, Sums& x) const {
#pragma unroll
    for (int i = 0; i < 16; i += 4) {
      const Vector<float, 4> four = memory_.parked[holder_][square % kParked][i / 4][member()];
      x[i] = four[0], x[i + 1] = four[1], x[i + 2] = four[2], x[i + 3] = four[3];
    }
  }

  // The holders take turns with the staging area. The first panel is offered straight from there.
  __forceinline__ void load_strips() {
    const int first = job_.first, last_parked = max(first, kParked - 1);
    const bool leads = holds(first);
    const Seat seat;
    if (!leads) {
      if (holder_ > 0) {
        if (seat.part == 0) memory_.arrived.wait(0);
        __syncwarp();
        if (member() == 0) prefetch_strips(job_, holder_);
        memory_.unloaded.wait(0);
      }
      if (member() == 0) start_loading(memory_, job_, holder_);
      __syncwarp();
    }
    job_.await(memory_.arrived, holder_);
    find_scales(seat, memory_, job_, holder_);
    const InputReader input(seat, memory_, job_, holder_);
    Piece* place = offering_place();
#pragma unroll 1
    for (int square = leads ? kLast : last_parked; square >= first; --square) {
      Sums x;
      input.read(square, x);
      if (leads) offer(first, square, x, place);
      if (square <= last_parked) park(square, x);
    }
    if (leads) send_panel(first);
#pragma unroll
    for (int square = kParked; square < kPanels; ++square) input.read(square, c_[square - kParked]);
    show_to_async_units();
    if (holder_ == 0) {
      announce(memory_.unloaded);
    } else {
      announce(memory_.events[first + 1].room), announce(memory_.events[first + 2].room);
    }
  }

  // Where this lane's part of a square of the block's own panel goes, for square 0.
  __forceinline__ Piece* offering_place() const {
    const Seat seat;
    return &memory_.panel(own_block())[0].pieces[seat.lane >> 3][0][8 * seat.part + (seat.lane & 7)];
  }

  // Hands a square of panel k to the factorers.
  __forceinline__ void offer(int k, int square, const Sums& x, Piece* place) const {
    const bool second = k != strip_of(holder_, 0);
    float values[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = second ? x[i / 2 * 4 + 2 + i % 2] : x[i / 2 * 4 + i % 2];
    store_halves(place[square * (sizeof(SplitSquare) / sizeof(Piece))], split_eight(values));
    barrier_arrive(kFirstSpareBarrier + square, 2 * kGroupThreads);
  }

  __forceinline__ void send_panel(int k) const {
    Events& events = memory_.events[k];
    show_to_async_units(), announce(events.body);
    job_.await(events.body);
    if (member() == 0) {
      if (k < kLast) send_body(mail_[k], memory_.panel(k), k);
      events.judged.arrive();
    }
    __syncwarp();
  }

  // Whether all of the block's holders accept Y and M of a panel that is in doubt.
  __forceinline__ bool all_accept(int k, const Sums& dots, const Sums& weights) const {
    const Seat seat;
    Events& events = memory_.events[k];
    const bool accepted = accepts(seat, dots, weights, memory_.gauges[k % kBlocks], strip_of(holder_, 0) <= k);
    if (!accepted && seat.lane == 0) atomicOr(&memory_.refused, 1u << k);
    announce(events.judged), events.judged.wait(0);
    return !uniform(memory_.refused >> k & 1);
  }

  __forceinline__ bool is_in_doubt(int k) const {
    job_.await(memory_.events[k].weighed);
    return uniform(memory_.in_doubt[k % kBlocks]);
  }

  // Another block's body comes before its head. All is summed again if V and T then take their places.
  __forceinline__ void make_weights(int k, Operand& weights) {
    const PanelSquares panel = memory_.panel(k);
    Events& events = memory_.events[k];
    const int top = job_.rehearses && owns(k + 1) ? kLast : k;  // one rehearsal goes straight on to the update
    Sums dots, product = {};
    Operand entries;
    const auto add_product = [&](int square) {
      square_product<Over::rows, true>(product, entries, panel[square]);
#pragma unroll
      for (int i = 0; i < 16; ++i) dots[i] = fmaf(product[i], kDotScale, dots[i]);
    };
    job_.await(owns(k) ? events.top : events.body);
#pragma unroll 1
    for (bool replaced = false;; replaced = true) {
#pragma unroll
      for (float& dot : dots) dot = 0;
#pragma unroll
      for (int square = kLast; square >= kParked; --square) {
        if (square <= top) break;
        pin(c_[square - kParked]);  // or all squares would be split ahead of the loop
        entries.set(c_[square - kParked]), add_product(square);
      }
#pragma unroll 1
      for (int square = max(k, kParked - 1);; --square) {
        fetch(square, product), entries.set(product);
        if (square == k) break;
        add_product(square);
      }
      if (holds(k + 1)) {
        memory_.events[k + 1].room.wait(0);
      } else if (owns(k + 1) && !is_in_doubt(k)) {
        job_.await(memory_.events[k + 1].top);  // the chain's FP64 would have to wait for this holder's products
      }
      job_.await(events.top);
      add_product(k);
      entries.set(dots), entries.settle_words(), job_.await(events.m);
      start_square_product<Over::columns, true>(product, entries, panel.m(k));
      const bool in_doubt = is_in_doubt(k);
      wait_for_mmas(), pin(product);
      if (!in_doubt || replaced || all_accept(k, dots, product)) break;
      events.reflectors.wait(0);
    }
    weights.set(product, kWeightScale * kWeightUnit);
  }

  // Updates the registers from kSquare up to the next top. A square's product is under way while the last is used.
  template <int kSquare>
  __forceinline__ void update_from(int k, const Operand& weights, Piece* place, Sums& product, Sums& next) {
    const PanelSquares panel = memory_.panel(k);
    Sums& x = c_[kSquare - kParked];
    if (kSquare > kParked) start_square_product<Over::columns, false>(next, weights, panel[kSquare - 1]);
    wait_for_mmas<(kSquare > kParked)>(), pin(product), subtract_update(x, product);
    if (holds(k + 1)) offer(k + 1, kSquare, x, place);
    if constexpr (kSquare > kParked) {
      if (kSquare > k + 1) return update_from<kSquare - 1>(k, weights, place, next, product);
      wait_for_mmas(), pin(next);
    }
    if (kSquare == k + 1) park(kSquare, x);
    pin(x);  // or the branches would copy their squares to one set of stores
  }

  // Updates the squares under the top, and offers them at once if they are the next panel's.
  __forceinline__ void update(int k, const Operand& weights) {
    const PanelSquares panel = memory_.panel(k);
    Sums product = {}, next = {};
    pin(product), pin(next);
    start_square_product<Over::columns, false>(product, weights, panel[kLast]);
    Piece* place = offering_place();
    update_from<kLast>(k, weights, place, product, next);
#pragma unroll 1
    for (int square = kParked - 1; square > k; --square) {
      Sums x;
      square_product<Over::columns, false>(product, weights, panel[square]);
      fetch(square, x), subtract_update(x, product);
      if (holds(k + 1)) offer(k + 1, square, x, place);
      park(square, x);
    }
  }

  // The top square's update gives 32 rows of R.
  __forceinline__ void write_r(int k, const Operand& weights) const {
    const Seat seat;
    Sums x, product = {};
    square_product<Over::columns, false>(product, weights, memory_.panel(k)[k]);
    if (k + kBlocks < kPanels) announce(memory_.events[k + kBlocks].room);
    fetch(k, x), subtract_update(x, product);
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const int strip = strip_of(holder_, side);
      if (strip <= k || (side == 1 && strip == strip_of(holder_, 0))) continue;
      const ColumnScale scale = memory_.scales[2 * holder_ + side][held_column(seat)];
      float* to = job_.corner(k, strip) + held_row(seat, 0) * job_.n + held_column(seat);
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        if (side_of(i) == side) to[(i / 4 * 8 + i % 2) * job_.n] = scale.undo(x[i]);
      }
    }
  }

  Memory& memory_;
  const Job job_;
  Mail* const mail_;
  const int holder_;
  Sums c_[kPanels - kParked];
};

}  // namespace ring
