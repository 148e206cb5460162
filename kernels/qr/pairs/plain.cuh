// Factors any panel, one column at a time with a reduction over the pair for each. A lane has a column. The
// arithmetic is that of strips/plain_panel.cuh, in fewer instructions.
#pragma once

#include "pairs/layout.cuh"
#include "reflector.cuh"

struct PlainMemory {
  float t[kWidth][kWidth + 1];
  ColumnReducer<kWarps> reducer;
};

// Leaves R and V in the bay and T in the memory, and meets the block. Returns tau for the lane's number.
template <typename Team>
__forceinline__ float factor_by_columns(Bay<Team>& bay, int panel, PlainMemory& memory) {
  const int own_warp = uniform(warp()), first_slot = Team::slots(uniform(Team::seat()), 2 * panel, 0).first;
  float tau = 0;
#pragma unroll 1
  for (int j = 0; j < kWidth; ++j) {
    // Calls visit(tile, this lane's column, column j under its pivot, the pivot's row) for each of the warp's tiles.
    const auto for_tiles = [&](auto visit) {
#pragma unroll 1
      for (int slot = first_slot; slot < Team::kSlots; ++slot) {
        SharedTile& tile = bay.plain[own_warp][slot];
        const int pivot = uniform(panel * kWidth + j - Team::tile(slot) * kTileRows);
        float own[kTileRows], x[kTileRows];
#pragma unroll
        for (int i = 0; i < kTileRows; ++i) own[i] = tile.at(i, lane()), x[i] = tile.at(i, j);
        __syncwarp();
        if (pivot < 0) {  // most tiles need no masks
          visit(tile, own, x, -1);
        } else {
#pragma unroll
          for (int i = 0; i < kTileRows; ++i) x[i] = i > pivot ? x[i] : 0;
          visit(tile, own, x, pivot);
        }
      }
      __syncwarp();
    };

    float dot = 0, in_pivot_row = 0;
    for_tiles([&](SharedTile& tile, const float* own, const float* x, int pivot) {
      dot += pairwise_dot<kTileRows>([&](int i) { return x[i]; }, [&](int i) { return own[i]; });
      if (pivot >= 0 && pivot < kTileRows) in_pivot_row = tile.at(pivot, lane());
    });
    const float2 total = memory.reducer.template reduce<Team>(j, {dot, in_pivot_row});
    const Reflector reflector(__shfl_sync(kFullWarp, total.y, j), __shfl_sync(kFullWarp, total.x, j));
    if (lane() == j) tau = reflector.tau;

    // Tau times the new reflector's product with this lane's column, which left of j is an earlier reflector.
    const float weight = reflector.tau * (total.y + total.x * reflector.shrink);
    const float taken = lane() > j ? weight : 0;
    for_tiles([&](SharedTile& tile, const float* own, const float* x, int pivot) {
#pragma unroll
      for (int i = 0; i < kTileRows; ++i) {
        const float v = i == pivot ? 1 : x[i] * reflector.shrink, kept = own[i] - taken * v;
        tile.at(i, lane()) = lane() != j || i < pivot ? kept : i == pivot ? reflector.beta : v;
      }
    });

    if (own_warp == 0) {  // column j of T, with a row in each lane
      float entry = lane() == j ? reflector.tau : 0;
#pragma unroll 4
      for (int k = 0; k < j; ++k) entry -= memory.t[lane()][k] * __shfl_sync(kFullWarp, weight, k);
      memory.t[lane()][j] = entry;
    }
  }
  __syncthreads();
  return tau;
}
