// Factors any panel, one column at a time with a reduction over the workers for each.
#pragma once

#include "plain_bands.cuh"
#include "sweep/results.cuh"

struct PlainSite {
  int top;

  static __forceinline__ Columns& columns() { return shared().panel; }
  __forceinline__ int first(int own_warp) const { return top + own_warp * kTileRows; }
  static constexpr int top_row() { return 0; }
  static __forceinline__ auto& t(int row) { return shared().plain.t[row]; }
  static __forceinline__ float& tau(int j) { return shared().tau[j]; }

  // For column j. Every warp gets the same bits.
  static __forceinline__ float2 sum(int j, float2 mine, int own_warp, int) {
    auto& partial = shared().plain.partial[j % 2];
    partial[own_warp][lane()] = mine;
    workers_meet();
    return pairwise<kWorkerWarps>([&](int other) { return partial[other][lane()]; },
                                  [](float2 a, float2 b) { return float2{a.x + b.x, a.y + b.y}; });
  }
};

// A `blank` panel is all zeros, and needs no reflectors.
__forceinline__ void factor_plainly(int own_warp, int panel, bool blank) {
  const int top = panel * kWidth;
  if (!blank) {
    PlainPanel<PlainSite, kN, kWorkerWarps> rows({top}, own_warp);
#pragma unroll 1
    for (int j = 0; j < kWidth; ++j) rows.reflect(j);
    rows.write();
  }
  if (blank && own_warp == 0) shared().tau[lane()] = 0;
  workers_meet();

#pragma unroll 1
  for (int first = top + kWidth + own_warp * kTileRows; first < kN; first += kWorkerWarps * kTileRows) {
    pack_tile(first, read_tile(first));
  }
  const int part = own_warp % 2;
  if (own_warp >= 6) {
    const float* own = &shared().plain.t[part * kTileRows + FloatTile::row(0)][FloatTile::column(0, 0)];
    FloatTile t;
    t.each(part, [&](float& x, int b, int i, int) { x = blank ? 0 : own[i / 2 * 8 * kPlainStride + 8 * b + i % 2]; });
    pack_tile(kN + part * kTileRows, t);
  } else if (own_warp >= 4) {
    leave_top(panel, part, read_tile(top + part * kTileRows));
  }
}
