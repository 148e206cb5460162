// Factors an ill-conditioned panel one reflector at a time, which is slow.
#pragma once

#include "wide/patches.cuh"

constexpr int kShortTiles = 2;  // that are other than zero, in a panel of a banded matrix

// A column of the panel, as the sum of its high and low halves. A lane has a pair of each tile.
template <int kTiles>
struct PanelColumn {
  float2 pairs[kTiles];

  PanelColumn() = default;

  // Tile 0 is the one on the diagonal here, and those past the panel's end are zero.
  __forceinline__ PanelColumn(Shared& shared, int panel, int column) {
#pragma unroll
    for (int i = 0; i < kTiles; ++i) {
      pairs[i] = {0, 0};
      if (i >= kShortTiles && panel + i >= kPanels) continue;
      const float2 low = unpack_halves(*pair_at(shared.tiles[0][panel + i], slot_of(column), lane_id()));
      const float2 high = unpack_halves(*pair_at(shared.tiles[1][panel + i], slot_of(column), lane_id()));
      pairs[i] = {high.x + low.x, high.y + low.y};
    }
  }

  __forceinline__ void write(Shared& shared, int panel, int column) const {
#pragma unroll
    for (int i = 0; i < kTiles; ++i) {
      if (i >= kShortTiles && panel + i >= kPanels) continue;
      const uint32_t high = pack_halves(pairs[i].x, pairs[i].y);
      *pair_at(shared.tiles[0][panel + i], slot_of(column), lane_id()) = low_halves(pairs[i].x, pairs[i].y, high);
      *pair_at(shared.tiles[1][panel + i], slot_of(column), lane_id()) = high;
    }
  }

  __forceinline__ float dot(const PanelColumn& other) const {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kTiles; ++i) sum += pairs[i].x * other.pairs[i].x + pairs[i].y * other.pairs[i].y;
    return warp_reduce(sum);
  }
};

// In place. It leaves V for the panel, and I for the inverse.
// Only its first kTiles tiles may be other than zero.
template <int kTiles>
__forceinline__ void solve_by_reflections(Shared& shared, const PanelOutputs& out, int panel, bool split) {
  const int w = uniform(warp_in_group()), thread = threadIdx.x % kSolvers;
  const auto dots = reinterpret_cast<float(*)[kWidth]>(shared.blocks[0]);
  const auto t_columns = reinterpret_cast<float(*)[kWidth]>(shared.blocks[1]);
  if (!split) {
    uint4* low = reinterpret_cast<uint4*>(&shared.tiles[0][panel]);
    for (int i = thread; i < (kPanels - panel) * sizeof(HalfTile) / 16; i += kSolvers) low[i] = make_uint4(0, 0, 0, 0);
  }
  barrier_sync(kSolversMeet, kSolvers);

  const int row = index_of(2 * lane_id()), other_row = row + 2;
#pragma unroll 1
  for (int j = 0; j < kWidth; ++j) {
    PanelColumn<kTiles> v(shared, panel, j);
    const float2 top = v.pairs[0];
    v.pairs[0] = {row > j ? top.x : 0, other_row > j ? top.y : 0};
    const float alpha = warp_reduce(row == j ? top.x : other_row == j ? top.y : 0), below = v.dot(v);
    const bool reflects = __any_sync(kFullWarp, below > shared.droppable[j] * shared.droppable[j] + 1e-30f);
    const float beta = reflects ? -copysignf(quick_root(alpha * alpha + below), alpha) : alpha;
    const float tau = reflects ? (beta - alpha) * quick_inverse(beta) : 0;
    const float scale = reflects ? quick_inverse(alpha - beta) : 0;
#pragma unroll
    for (auto& pair : v.pairs) pair = {pair.x * scale, pair.y * scale};
    if (row == j) v.pairs[0].x = reflects;
    if (other_row == j) v.pairs[0].y = reflects;

    constexpr int kAtOnce = kPanels / kTiles;
#pragma unroll 1
    for (int first = w; first < kWidth && reflects; first += 4 * kAtOnce) {
      PanelColumn<kTiles> columns[kAtOnce];
      float products[kAtOnce];
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) columns[n] = {shared, panel, first + 4 * n};
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) products[n] = v.dot(columns[n]);
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) {
        const int column = first + 4 * n;
        if (lane_id() == 0) dots[j][column] = products[n];
        if (column <= j) continue;
        const float weight = tau * products[n];
#pragma unroll
        for (int i = 0; i < kTiles; ++i) {
          columns[n].pairs[i].x -= weight * v.pairs[i].x, columns[n].pairs[i].y -= weight * v.pairs[i].y;
        }
        columns[n].write(shared, panel, column);
      }
    }
    barrier_sync(kSolversMeet, kSolvers);
    if (w != j % 4) continue;
    v.write(shared, panel, j);
    if (row <= j) out.r[row * kN + j] = (row == j ? beta : top.x) * shared.unscale[j];
    if (other_row <= j) out.r[other_row * kN + j] = (other_row == j ? beta : top.y) * shared.unscale[j];
    if (lane_id() == 0) out.tau[j] = shared.tau[j] = tau;
  }
  barrier_sync(kSolversMeet, kSolvers);

  if (thread < kWidth) {
#pragma unroll 1
    for (int j = 0; j < kWidth; ++j) {
      const float tau = shared.tau[j];
      float sums[4] = {};
#pragma unroll 1
      for (int first = 0; first < j && tau != 0; first += 16) {
        const auto products = load<16>(&dots[j][first]);
#pragma unroll
        for (int i = 0; i < 16; ++i) sums[i % 4] += first + i < j ? t_columns[first + i][thread] * products[i] : 0;
      }
      t_columns[j][thread] = tau * ((thread == j) - (sums[0] + sums[1] + (sums[2] + sums[3])));
    }
  }
  barrier_sync(kSolversMeet, kSolvers);
#pragma unroll 1
  for (int b = 0; b < 4; ++b) {
    Patch identity = make_patch([&](int r, int c) { return w == b && off_diagonal(r, c) == 0; });
    const Patch t =
        make_patch([&](int r, int c) { return t_columns[16 * b + 4 * lane_t() + c][16 * w + 2 * lane_g() + r]; });
    store_block(shared.blocks[2][w][b], t.split());
    store_block(shared.inverse[1], shared.inverse[0], w, b, identity.split());
  }
}
