// Factors any panel, one column at a time with a reduction over the pair for each.
#pragma once

#include "pairs/results.cuh"
#include "plain_bands.cuh"

struct PlainSite {
  Panel panel;

  __forceinline__ Columns& columns() const { return panel.columns; }
  __forceinline__ int first(int own_warp) const { return panel.top() + own_warp * kTileRows; }
  __forceinline__ int top_row() const { return has_top(panel.index) ? 0 : kWidth; }
  static __forceinline__ auto& t(int row) { return factoring().plain_t[row]; }
  static __forceinline__ float& tau(int j) { return factoring().tau[j]; }

  // For column j. Every warp of the pair gets the same bits.
  __forceinline__ float2 sum(int j, float2 mine, int own_warp, int own_lane) const {
    const auto add = [](float2 a, float2 b) { return float2{a.x + b.x, a.y + b.y}; };
    auto& sums = panel.spare.plain.sums[j % 2];
    Barrier& reduced = signals().reduced[j % 2];
    sums[own_warp][own_lane] = mine;
    workers_meet();
    const float2 of_block = pairwise<kWorkerWarps>([&](int other) { return sums[other][own_lane]; }, add);
    if (own_warp == 0) send(sums[kWorkerWarps][own_lane], of_block, reduced);
    if (own_warp == 0 && own_lane == 0) reduced.expect(sizeof(sums[0]));
    __syncwarp();
    reduced.wait(j / 2);
    return add(of_block, sums[kWorkerWarps][own_lane]);
  }
};

// A `blank` panel is all zeros, and needs no reflectors.
__forceinline__ void factor_plainly(const Panel& panel, Strip& strip, int own_warp, bool blank) {
  HONE_PHASE("plain");
  if (!blank) {
    float* parked = &panel.spare.plain.parked[0][thread_from_here()];
#pragma unroll
    for (int i = 0; i < kParked; ++i) parked[i * kWorkers] = strip.entry(kFar, i);
    PlainPanel<PlainSite, kBlockRows, kWorkerWarps> rows({panel}, own_warp);
#pragma unroll 1
    for (int j = 0; j < kWidth; ++j) rows.reflect(j);
    rows.write();
#pragma unroll
    for (int i = 0; i < kParked; ++i) strip.entry(kFar, i) = parked[i * kWorkers];
  }
  if (blank && own_warp == 0) factoring().tau[lane()] = 0;
  workers_meet();

#pragma unroll 1
  for (int first = panel.below() + own_warp * kTileRows; first < kBlockRows; first += kWorkerWarps * kTileRows) {
    PackedPlace(panel.spare.v, first).write(FloatPlace(panel.columns, first).read());
  }
  const int part = own_warp % 2;
  if (own_warp >= 6) {
    const float* own = &factoring().plain_t[part * kTileRows + FloatTile::row(0)][FloatTile::column(0, 0)];
    FloatTile t;
    t.each(part, [&](float& x, int b, int i, int) { x = blank ? 0 : own[i / 2 * 8 * (kWidth + 1) + 8 * b + i % 2]; });
    PackedPlace(shared().t, part * kTileRows).write(t);
  } else if (own_warp >= 4 && has_top(panel.index)) {
    leave_top(panel, part, FloatPlace(panel.columns, panel.top() + part * kTileRows).read());
  }
}
