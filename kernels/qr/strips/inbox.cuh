// A warp's slots in the board tier, while the tiles of V pass through them from the mailbox to the tensor cores.
//
// Products of 11 bits need only the high part of a tile, so panels alternate between the two parts of the slots, and
// a whole panel is one bulk copy. With 22 bits a slot is refilled as soon as it is read, and each slot is a group,
// used or not, so that the count of those pending is known.
#pragma once

#include "strips/mailbox.cuh"

template <int kPending>
__forceinline__ void wait_for_slot(int pending) {
  if (pending == kPending) return wait_for_copies<kPending>();
  if constexpr (kPending > 0) wait_for_slot<kPending - 1>(pending);
}

template <typename Team, bool kSplit>
class Inbox {
 public:
  __forceinline__ Inbox(PackedTiles<Team::kSlots>& slots)
      : start_(place_of(slots, 0)), down_(place_of(slots, lane())), across_(place_of(slots, piece_across())) {}

  // Where this lane reads a panel's V, at 22 bits.
  static __forceinline__ const Piece* source(const Mailbox<Team>& mailbox, int panel) {
    return held_global(&mailbox.v(panel).high(0)[0][lane()]);
  }

  // Starts the copy of a tile at 22 bits. Slots before `low` become zeros, and so do the low parts after it.
  __forceinline__ void fetch(int slot, const Piece* source, Slots low) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int piece = i / 2 * kPartPieces + i % 2 * 32;
      copy_async(at(down_, slot) + piece, source + slot * kTilePieces + piece,
                 slot >= low.first && (i < 2 || slot < low.end));
    }
  }

  // Starts the copy of the high parts from slot `first` on, for the panel after the next call of turn().
  __forceinline__ void fetch_high(BulkCopier& copier, PackedTiles<Team::kSlots>& v, int first) const {
    copier.start(at(start_ + turn_, first), &v.high(0)[0][0] + first * kTilePieces, kPartPieces - first * kTilePieces);
  }

  __forceinline__ void turn() {
    if (!kSplit) start_ += turn_, down_ += turn_, across_ += turn_, turn_ = -turn_;
  }

  // Calls visit(slot, v) from the last slot down to `first`. v[half] is the right operand for 16 of the tile's columns:
  // with kDown in a sum over its rows, and else in a sum over those columns.
  template <bool kDown, typename Visit>
  __forceinline__ void each(int first, Visit visit) const {
    Halves v[Team::kSlots][2];
    const auto read = [&](int slot) {
      for (int half = 0; half < 2; ++half) {
        const Piece* piece = at(kDown ? down_ : across_, slot) + 32 * half;
        v[slot][half] = PackedTiles<Team::kSlots>::template load_halves<kDown, kSplit>(piece);
      }
    };
    if (!kSplit) read(Team::kSlots - 1);
#pragma unroll
    for (int slot = Team::kSlots - 1; slot >= 0; --slot) {
      if (slot < first) break;
      if (kSplit && kDown) wait_for_slot<Team::kSlots>(slot), __syncwarp();
      if (kSplit) read(slot);
      if (!kSplit && slot > 0) read(slot - 1);
      visit(slot, v[slot]);
    }
  }

 private:
  static constexpr int kPartPieces = Team::kSlots * kTilePieces;

  // In bytes from the start of shared memory, where the slots are. The shuffle keeps it in a register.
  static __forceinline__ int place_of(const PackedTiles<Team::kSlots>& slots, int piece) {
    const int place = (&slots - dynamic_shared<PackedTiles<Team::kSlots>>()) * sizeof(slots) + piece * sizeof(Piece);
    return __shfl_sync(kFullWarp, place, lane());
  }
  static __forceinline__ Piece* at(int place, int slot) {
    return reinterpret_cast<Piece*>(dynamic_shared<char>() + place) + slot * kTilePieces;
  }

  int start_, down_, across_;
  int turn_ = kPartPieces * sizeof(Piece);  // to the other part
};
