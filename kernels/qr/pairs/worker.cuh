// Takes one strip after another through the phases that the kernel's opening comment lists.
#pragma once

#include "pairs/elimination.cuh"
#include "pairs/finish.cuh"
#include "pairs/gram.cuh"
#include "pairs/plain.cuh"
#include "pairs/reflect.cuh"

// Phases 4 to 6, and the next strip's phase 2. The second warpgroup takes its new columns while the first sums the Gram
// matrix, and the first while the elimination starts.
__forceinline__ void factor_panel(Strip& strip, BayOrder order, int own_warp, int index, bool blank) {
  const int group = own_warp / 4;
  const Panel panel = {index, bay(order.second()).columns, bay(order.third())};
  HONE_PHASE("put down");
  put_down_panel(strip, panel.columns, group, index);
  if (thread_from_here() == 0) shared().order = order;
  __syncwarp();
  HONE_PHASE("gram");
  if (group == 0 && !blank) {
    sum_gram(panel, own_warp);
    barrier_arrive(kGramSummed, kWorkers);
  }
  HONE_PHASE("above");
  put_down_above(strip, panel.columns, group, index);
  if (group == 1 && !blank) share_top(panel, own_warp % 4);
  HONE_PHASE("take");
  take_columns(strip, bay(order.first()).columns, group, index & 1);
  show_to_async_units();
  warp_arrives(signals().laid);
  GramTotal total = {};
  if (group == 1 && !blank) {
    HONE_PHASE("total");
    barrier_sync(kGramSummed, kWorkers);
    total.start(panel.spare.scratch, own_warp % 4);
  }
  HONE_PHASE("measure");
  measure_columns(strip, group, index & 1);
  if (group == 1 && !blank) {
    HONE_PHASE("gather");
    total.finish(panel.spare.scratch, own_warp % 4, index);
    barrier_sync(kGramTotalled, 128);
  }
  HONE_PHASE("eliminate");
  if (!blank) factor_squares(panel, own_warp);
  HONE_PHASE("idle");
  workers_meet();

  const bool tame = !blank && __all_sync(kFullWarp, shared().tame);
  tame ? finish_by_gram(panel, own_warp) : factor_plainly(panel, strip, own_warp, blank);
  HONE_PHASE("leave");
  show_to_async_units();
  warp_arrives(signals().factored);
  workers_meet();
  vacate();
}

__forceinline__ void run_worker(int own_warp, int first_panel) {
  const int group = own_warp / 4;
  BayOrder order = kFirstOrder;
  Strip strip = {};

  // The first strip comes in as the others do, but with no panel to factor meanwhile.
#pragma unroll 1
  for (int half = 0; half < 2; ++half) {
    await_peer(half + 1);
    take_columns(strip, bay(order.first()).columns, group, half);
    measure_columns(strip, group, half);
    signals().measured.wait(half);
    workers_meet();
    vacate();
  }

  Reflections reflections(own_warp);
#pragma unroll 1
  for (int turn = 0;; turn ^= 1) {
    const int left = place_of_turn(turn).panel;
    if (left >= kPanels) break;
    HONE_PHASE("scale");
    signals().measured.wait(1);
    scale_far_columns(strip, group);
    const bool blank = strip_is_blank();
    shared().blank = blank;
    const int posted_end = blank ? min(left, first_panel + kPanelsOfBlank) : left;
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      reflections.apply(strip, order, half == 0 ? first_panel : left, half == 0 ? posted_end : left + 1, half == 0);
      factor_panel(strip, order, own_warp, left + half, blank);
    }
    order.reopen();
  }

  signals().panel_stored.wait(1);
  warp_arrives(signals().laid);  // so that the storer sees that no strip is left
  await_peer(1);
}
