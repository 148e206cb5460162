// Applies panels to the strip C in registers: C' += W'V', with the weights W' = -(C'V) T.
#pragma once

#include "pairs/weights.cuh"

class Reflections {
 public:
  __forceinline__ Reflections(int own_warp) : weigher_(own_warp), group_(own_warp / 4) {}

  // Applies the panels from `first` up to `end`. Either they are `posted`, even in number, and come from the loader. Or
  // there is one, which the pair has just factored, and it is only for the near side.
  __forceinline__ void apply(Strip& strip, BayOrder& order, int first, int end, bool posted) {
    if (first == end) return;
    HONE_PHASE("await V");
    const int own = held_lane();
    RightOperand next_v = v_in(posted ? order.first() : order.third()), next_t = t_for(first);
    if (posted) await_v();
#pragma unroll 1
    for (int panel = first; panel < end; ++panel) {
      HONE_PHASE("project");
      const RightOperand v = next_v;
      const int top = first_step(group_, panel);
      BandSums dots = {};
      project(dots, strip, v, top);

      HONE_PHASE("times T");
      if (panel == first) {
        signals().vacated.wait(posted ? 1 : 0);
        if (posted) signals().first_t_loaded.wait(strips_++);
      }
      LeftOperand weights;
      weigher_.weigh(weights, dots, next_t, own, [&] {
        if (!posted) return;
        warp_arrives(signals().weighed);
        order.rotate();
        next_v = v_in(order.first()), next_t = t_for(panel + 1);
        if (panel + 1 < end) await_v();
      });

      HONE_PHASE("update");
      posted ? update<true>(strip, weights, v, top) : update<false>(strip, weights, v, top);
    }
  }

 private:
  static __forceinline__ RightOperand v_in(int index) { return {&bay(index), thread_from_here() / 128 * kWidth}; }
  static __forceinline__ RightOperand t_for(int panel) { return {&t_of(panel), 0}; }

  __forceinline__ void await_v() {
    signals().loaded[panels_ % 2].wait(panels_ / 2);
    ++panels_;
  }

  Weigher weigher_;
  const int group_;
  unsigned panels_ = 0, strips_ = 0;  // the posted panels so far, and the strips that have had some
};
