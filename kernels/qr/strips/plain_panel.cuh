// Factors any panel, one column at a time with a reduction over the team for each. A lane has a column.
#pragma once

#include "reflector.cuh"
#include "strips/panel.cuh"

template <typename Team>
__forceinline__ void factor_plainly(const Panel<Team>& panel, ColumnReducer<Team::kWarps>& reducer) {
  const auto for_rows_from = [&](int first, auto visit) {
    for (int slot = panel.rows.first; slot < panel.rows.end; ++slot) {
#pragma unroll
      for (int i = 0; i < kTileRows; ++i) {
        if (panel.first_row(slot) + i >= first) visit(panel.tile(slot), i, panel.first_row(slot) + i);
      }
    }
  };
  const auto t = [&](int row, int column) -> float& {
    return panel.result.t[row / kTileRows].at(row % kTileRows, column);
  };

#pragma unroll 1
  for (int j = 0; j < kWidth; ++j) {
    float dot = 0, in_pivot_row = 0;
    for_rows_from(j, [&](SharedTile& tile, int i, int row) {
      if (row == j) in_pivot_row = tile.at(i, lane());
      if (row > j) dot += tile.at(i, j) * tile.at(i, lane());
    });
    const float2 total = reducer.template reduce<Team>(j, {dot, in_pivot_row});
    const Reflector reflector(__shfl_sync(kFullWarp, total.y, j), __shfl_sync(kFullWarp, total.x, j));

    // Tau times the new reflector's product with this lane's column, which left of j is an earlier reflector.
    const float weight = reflector.tau * (total.y + total.x * reflector.shrink);
    for_rows_from(j, [&](SharedTile& tile, int i, int row) {
      const float v = row == j ? 1 : tile.at(i, j) * reflector.shrink;
      __syncwarp();
      if (lane() > j) tile.at(i, lane()) -= weight * v;
      if (lane() == j) tile.at(i, j) = row == j ? reflector.beta : v;
    });
    __syncwarp();

    if (warp() == 0) {  // column j of T, with a row in each lane
      float entry = lane() == j ? reflector.tau : 0;
      for (int k = 0; k < j; ++k) entry -= t(lane(), k) * __shfl_sync(kFullWarp, weight, k);
      t(lane(), j) = entry;
      if (lane() == j) panel.result.tau[j] = reflector.tau;
    }
  }
  __syncthreads();
}
