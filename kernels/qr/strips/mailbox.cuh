// How a finished panel reaches the strips on its right: Q = I - V T V', packed in scratch, and then a flag.
// An early panel has another V and a full T (see early_panel.cuh). A `rounded` one is early, and its V has low halves
// only in the top square (see quick_panel.cuh).
#pragma once

#include "strips/bulk_copy.cuh"
#include "strips/tiles.cuh"

// V and T are packed times this, which keeps the low halves of their small entries from underflow.
constexpr float kPackedScale = 32;

// The room that a panel takes, in tiles. Each block has its own copy of T and own flags.
constexpr int tiles_of_panel(int warps, int slots, int blocks) { return blocks * (2 + warps * slots); }

template <typename Team>
class Mailbox {
 public:
  __forceinline__ Mailbox(Piece* packed, int* flags, int64_t matrix, int panels, int rows)
      : parcels_(reinterpret_cast<Parcel*>(packed) + matrix * panels * Team::kBlocks + Team::rank()),
        flags_(flags + (matrix * Team::kBlocks + Team::rank()) * panels),
        panels_(panels),
        tiles_(tiles_for(rows)) {}

  __forceinline__ PackedTiles<2>& t(int panel) const { return parcels_[panel * Team::kBlocks].t; }

  // A warp's tiles of V, by slot. Those above the panel are unused, and one beyond the matrix is zero.
  __forceinline__ PackedTiles<Team::kSlots>& v(int panel, int owner) const {
    return parcels_[panel * Team::kBlocks].v[owner];
  }
  __forceinline__ PackedTiles<Team::kSlots>& v(int panel) const { return v(panel, Team::warp_of(seat_)); }

  __forceinline__ Slots slots(int panel) const { return Team::slots(seat_, 2 * panel, tiles_); }

  // The slots that have low halves, in the panel that has() last found.
  __forceinline__ Slots low_slots(int panel) const {
    return Team::slots(seat_, 2 * panel, rounded_ >> (panel - seen_) & 1 ? 2 * (panel + 1) : tiles_);
  }

  // The whole block calls this once it has written its part. The flag carries a `note` that is not negative.
  __forceinline__ void post(int panel, float note, bool rounded) {
    __syncthreads();
    if (threadIdx.x == 0) {
      release_flag(flags_ + panel, (__float_as_int(note) & kNote) | (rounded ? kRounded : 0) | kPosted);
    }
  }

  // A whole warp asks, for one panel after another. One look covers 32 panels, so a strip that is behind rarely pays.
  __forceinline__ bool has(int panel) {
    if (panel >= seen_ && panel < arrived_) return true;
    look(panel);
    return panel < arrived_;
  }

  __forceinline__ void wait(int panel) {
    while (!has(panel)) keep_waiting();
  }

  // Waits for all panels before `end`.
  __forceinline__ void wait_for_all(int end) {
    for (int panel = 0; panel < end; panel = arrived_) wait(panel);
  }

  __forceinline__ float first_note() {
    int flag = look(0);
    for (; arrived_ == 0; flag = look(0)) keep_waiting();
    return __int_as_float(uniform(flag) & kNote);
  }

 private:
  static constexpr int kPosted = 1, kRounded = 2, kNote = ~3;  // the bits of a flag

  // A block's part of a panel.
  struct Parcel {
    PackedTiles<2> t;
    PackedTiles<Team::kSlots> v[Team::kWarps];
  };

  // Reads 32 flags from that of `panel` on, and returns this lane's.
  __forceinline__ int look(int panel) {
    const int flag = acquire_flag(flags_ + min(panel + lane(), panels_ - 1));
    const unsigned missing = __ballot_sync(kFullWarp, flag == 0);
    rounded_ = __ballot_sync(kFullWarp, flag & kRounded);
    __syncwarp();
    seen_ = panel, arrived_ = panel + (missing == 0 ? 32 : __ffs(missing) - 1);
    if (panel < arrived_) show_to_bulk_copies();
    return flag;
  }

  Parcel* parcels_;
  int* flags_;
  int panels_, tiles_;
  int seat_ = uniform(Team::seat());
  int seen_ = 0, arrived_ = 0;  // the panels that the last look found
  unsigned rounded_ = 0;        // a bit for each of them
};
