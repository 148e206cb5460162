// How finished panels reach the strips on their right: packed in scratch, with a flag for each strip and block. A block
// reads only what blocks of its own rank have written.
#pragma once

#include "pairs/copies.cuh"

template <typename Team>
class Mailbox {
 public:
  __forceinline__ Mailbox(PackedTile* packed, int* flags, int matrix)
      : parcels_(reinterpret_cast<Parcel<Team>*>(packed) + (2 * matrix + Team::rank()) * int64_t{2 * Team::kStrips}),
        flags_(flags + (2 * matrix + Team::rank()) * Team::kStrips) {
    static_assert(sizeof(Parcel<Team>) == parcel_bytes(Team::kSlots));
  }

  __forceinline__ Parcel<Team>& parcel(int panel) const { return parcels_[panel]; }

  // By one thread, after a block barrier.
  __forceinline__ void post(int strip) const { release_flag(flags_ + strip, 1); }

  // A whole warp reads all the flags of the matrix.
  __forceinline__ void look() {
    const bool posted = lane() < Team::kStrips && acquire_flag(flags_ + lane()) != 0;
    arrived_ = 2 * (__ffs(__ballot_sync(kFullWarp, !posted)) - 1);
    __syncwarp();
    show_to_bulk_loads();
  }

  __forceinline__ void wait(int panel) {
    while (panel >= arrived_) keep_waiting(), look();
  }

 private:
  Parcel<Team>* parcels_;
  int* flags_;
  int arrived_ = 0;  // the panels that the last look found
};
