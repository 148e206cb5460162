// A strip of Q starts as its seed: its own panel's reflectors times the identity's columns, or that panel's thin Q.
//
// That step moves a column furthest, and through a few large entries whose errors at 22 bits would not average out. So
// the team that has factored the panel takes it in FP64, and leaves the seed in scratch.
#pragma once

#include "strips/strip.cuh"

namespace formed {

// Columns of Q are held times this, as those of A are scaled to about this norm.
constexpr float kUnit = 0x1p13f;

// The room that a block's part of a seed takes, in floats.
constexpr int words_of_seed(int slots) { return kWarps * slots * kTileRows * kWidth; }

// A block's tiles of a seed, and a flag.
template <typename Team>
class Seed {
 public:
  // `place` counts the panels of the whole batch.
  __forceinline__ Seed(float* room, int* flags, int64_t place)
      : tiles_(reinterpret_cast<SharedTile*>(room) +
               ((place * Team::kBlocks + Team::rank()) * kWarps + warp()) * Team::kSlots),
        flag_(flags + place * Team::kBlocks + Team::rank()) {}

  __forceinline__ void make(const Panel<Team>& panel, Posted posted) const {
    if (posted == Posted::early) divide_by_r(panel, workspace<Team>().gram.factors);
    if (posted == Posted::late) reflect_identity(panel);
    if (posted == Posted::blank) {
      for (int slot = panel.rows.first; slot < panel.rows.end; ++slot) narrow(identity(panel, slot), tiles_[slot]);
    }
    __syncthreads();
    if (threadIdx.x == 0) release_flag(flag_, 1);
  }

  // `rows` are the warp's slots in the panel.
  __forceinline__ void take(RegisterTile (&strip)[Team::kSlots], Slots rows) const {
    while (acquire_flag(flag_) == 0) keep_waiting();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 4 * Team::kSlots; ++i) {
      const float* from = &tiles_[i / 4].at(RegisterTile::row(i % 4), RegisterTile::first_column());
      const Vector<float, 4> entries = i / 4 >= rows.first && i / 4 < rows.end ? load_once(from) : Vector<float, 4>{};
#pragma unroll
      for (int c = 0; c < 4; ++c) strip[i / 4].at(i % 4, c) = entries[c];
    }
  }

 private:
  static __forceinline__ DoubleTile identity(const Panel<Team>& panel, int slot) {
    return gather(panel.first_row(slot), [](int i, int j) { return i == j ? kUnit : 0; });
  }

  // P inverse(S R).
  __forceinline__ void divide_by_r(const Panel<Team>& panel, const Factors<double>& f) const {
    const Upper r_inverse([&](int i, int j) { return f.r[j][i] * (f.sign[j] * kUnit); },
                          [&](int j) { return f.r_inverse[j] * (f.sign[j] * kUnit); });
    for (int slot = panel.rows.first; slot < panel.rows.end; ++slot) {
      narrow(widen(panel.tile(slot)) * r_inverse, tiles_[slot]);
    }
  }

  // I - V T L', where L is the top square of V.
  __forceinline__ void reflect_identity(const Panel<Team>& panel) const {
    if (Team::kBlocks > 1) Team::sync();
    auto* warps = dynamic_shared<WarpSlots<Team::kSlots>>() + Team::warp_of(panel.top_tile);
    if (Team::kBlocks > 1) warps = in_peer(warps, Team::rank_of(panel.top_tile));
    const auto l = [&](int i, int j) {
      return warps[i / kTileRows].plain[panel.top_tile / Team::kSeats].at(i % kTileRows, j);
    };
    const auto t = [&](int i, int j) { return panel.result.t[i / kTileRows].at(i % kTileRows, j); };
    const Upper upper_t(t, [&](int j) { return t(j, j); });
    const Upper minus_l([&](int i, int j) { return -kUnit * l(j, i); }, [](int) { return -kUnit; });

    for (int slot = panel.rows.first; slot < panel.rows.end; ++slot) {
      const int first = panel.first_row(slot);
      const DoubleTile v = gather(first, [&](int i, int j) {
        const float below = panel.tile(slot).at(i - first, j);
        return i > j ? below : i == j;
      });
      DoubleTile seed = v * upper_t * minus_l;
      const DoubleTile start = identity(panel, slot);
#pragma unroll
      for (int i = 0; i < 16; ++i) seed.values[i / 4][i % 4] += start.values[i / 4][i % 4];
      narrow(seed, tiles_[slot]);
    }
  }

  SharedTile* tiles_;  // this warp's
  int* flag_;
};

}  // namespace formed
