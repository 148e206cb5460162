// How a finished panel reaches the strips on its right: Q = I - V T V', packed in scratch, and then a flag.
#pragma once

#include "strips/tiles.cuh"

// V and T are packed times this, which keeps the low halves of their small entries from underflow.
constexpr float kPackedScale = 32;

// The tiles that come before a panel's, for a matrix of `tiles` tiles. Each block has its own copy of T and own flags.
constexpr int tiles_before(int panel, int tiles, int blocks) { return panel * (tiles + 2 * blocks - panel + 1); }

template <typename Team>
class Mailbox {
 public:
  __forceinline__ Mailbox(PackedTile* packed, int* flags, int64_t matrix, int panels)
      : packed_(packed + matrix * tiles_before(panels, 2 * panels, Team::kBlocks)),
        flags_(flags + (matrix * Team::kBlocks + Team::rank()) * panels),
        panels_(panels) {}

  // The two tiles of T.
  __forceinline__ PackedTile* t(int panel) const { return start(panel) + 2 * Team::rank(); }

  // This warp's tile of V for slot 0, which need not exist. The next slot's is Team::kSeats further.
  __forceinline__ PackedTile* v(int panel) const { return start(panel) + 2 * (Team::kBlocks - panel) + seat_; }

  __forceinline__ Slots slots(int panel) const { return Team::slots(seat_, 2 * panel, 2 * panels_); }

  // The whole block calls this once it has written its part. The flag carries a `note` that is not negative.
  __forceinline__ void post(int panel, float note) {
    __syncthreads();
    if (threadIdx.x == 0) release_flag(flags_ + panel, __float_as_int(note) | 1);
  }

  // A whole warp asks, for one panel after another. One look covers 32 panels, so a strip that is behind rarely pays.
  __forceinline__ bool has(int panel) {
    if (panel < arrived_) return true;
    const bool posted = acquire_flag(flags_ + min(panel + lane(), panels_ - 1)) != 0;
    const unsigned missing = __ballot_sync(kFullWarp, !posted);
    __syncwarp();
    arrived_ = panel + (missing == 0 ? 32 : __ffs(missing) - 1);
    return panel < arrived_;
  }

  __forceinline__ void wait(int panel) {
    while (!has(panel)) keep_waiting();
  }

  __forceinline__ float first_note() {
    wait(0);
    return __int_as_float(flags_[0] & ~1);
  }

 private:
  __forceinline__ PackedTile* start(int panel) const {
    return packed_ + tiles_before(panel, 2 * panels_, Team::kBlocks);
  }

  PackedTile* packed_;
  int* flags_;
  int panels_;
  int seat_ = uniform(Team::seat());
  int arrived_ = 0;
};
