// Factors any panel, one column at a time with a reduction over the team for each. A lane has a column.
// Its reductions start with an odd turn, since peers may still be reading the columns' norms from an even one.
#pragma once

#include "reflector.cuh"
#include "strips/gram_panel.cuh"

// Without kWithT, fit_t() must follow.
template <bool kWithT, typename Team>
__forceinline__ void factor_plainly(const Panel<Team>& panel, ColumnReducer<Team::kWarps>& reducer) {
  // Calls visit(tile, its entries of column j, its first row) for each of this warp's tiles.
  const auto for_tiles = [&](int j, auto visit) {
    for (int slot = panel.rows.first; slot < panel.rows.end; ++slot) {
      SharedTile& tile = panel.tile(slot);
      float x[kTileRows];
#pragma unroll
      for (int i = 0; i < kTileRows; ++i) x[i] = tile.at(i, j);
      __syncwarp();
      visit(tile, x, panel.first_row(slot));
    }
    __syncwarp();
  };
  const auto t = [&](int row, int column) -> float& {
    return panel.result.t[row / kTileRows].at(row % kTileRows, column);
  };

#pragma unroll 1
  for (int j = 0; j < kWidth; ++j) {
    float dot = 0, in_pivot_row = 0;
    for_tiles(j, [&](SharedTile& tile, const float(&x)[kTileRows], int first) {
      dot += pairwise_dot<kTileRows>([&](int i) { return first + i > j ? x[i] : 0; },
                                     [&](int i) { return tile.at(i, lane()); });
      if (first == j - j % kTileRows) in_pivot_row = tile.at(j % kTileRows, lane());
    });
    const float2 total = reducer.template reduce<Team>(j + 1, {dot, in_pivot_row});
    const Reflector reflector(__shfl_sync(kFullWarp, total.y, j), __shfl_sync(kFullWarp, total.x, j));

    // Tau times the new reflector's product with this lane's column, which left of j is an earlier reflector.
    const float weight = reflector.tau * (total.y + total.x * reflector.shrink);
    const float taken = lane() > j ? weight : 0;
    for_tiles(j, [&](SharedTile& tile, const float(&x)[kTileRows], int first) {
#pragma unroll
      for (int i = 0; i < kTileRows; ++i) {  // with no branch, so that the loads overlap
        const int row = first + i;
        const float v = row > j ? x[i] * reflector.shrink : row == j, kept = tile.at(i, lane()) - taken * v;
        tile.at(i, lane()) = lane() != j || row < j ? kept : row == j ? reflector.beta : v;
      }
    });

    if (warp() == 0) {  // column j of T, with a row in each lane
      float entry = lane() == j ? reflector.tau : 0;
      for (int k = 0; kWithT && k < j; ++k) entry -= t(lane(), k) * __shfl_sync(kFullWarp, weight, k);
      t(lane(), j) = entry;
      if (lane() == j) panel.result.tau[j] = reflector.tau;
    }
  }
  __syncthreads();
}

// Makes T in FP64 from V as it was rounded, so that I - V T V' is orthogonal even where FP32 errs alike in every row.
template <typename Team>
__forceinline__ void fit_t(const Panel<Team>& panel, GramMemory<Team::kWarps, double>& memory,
                           GramOffer<double>& offer) {
  Factors<double>& f = memory.factors;
  sum_gram<true>(panel, memory, offer);
  gather_offers(panel, f, offer, [](double) {});
  __syncthreads();
  if (warp() == 0) {  // a lane has a row
    const auto& gram = f.r;
    auto& row = f.u[lane()];
#pragma unroll 1
    for (int j = 0; j < kWidth; ++j) {
      double entry = lane() == j;
#pragma unroll 4
      for (int k = 0; k < j; ++k) entry -= row[k] * gram[k][j];
      row[j] = panel.result.tau[j] == 0 ? 0 : 2 * reciprocal(gram[j][j]) * entry;
      panel.result.t[lane() / kTileRows].at(lane() % kTileRows, j) = static_cast<float>(row[j]);
    }
  }
  __syncthreads();
}
