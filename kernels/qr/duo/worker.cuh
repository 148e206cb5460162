// A worker is a warp with every third tile of a strip in its registers. It applies the strips on the left, and then
// posts its own. All of its arithmetic is on the tensor cores.
#pragma once

#include "duo/signals.cuh"

class Worker {
 public:
  // Tiles are dealt from the bottom up. A slot that would lie above the matrix is never used.
  using Entries = float[kSlots][4];

  static __forceinline__ void read(Entries& entries, const float* a, int seat, int strip) {
    const float* bottom = a + corner_of(strip) + (kTiles - 1 - seat) * kSide * kN;
#pragma unroll
    for (int i = 0; i < 4 * kSlots; ++i) {
      const int slot = i / 4, offset = (i % 2 - slot * kSeats * kSide) * kN + i / 2 % 2 * kSide;
      entries[slot][i % 4] = slot + 1 < kSlots || slot * kSeats + seat < kTiles ? bottom[offset] : 0;
    }
  }

  __forceinline__ Worker(const Entries& entries, int team, int seat)
      : team_(team), seat_(seat), desk_(shared().board.desks[team]) {
#pragma unroll
    for (int i = 0; i < 4 * kSlots; ++i) slots_[i / 4].at[i % 4] = entries[i / 4][i % 4];
  }

  __forceinline__ void run(int strip) {
    int highest = (kTiles - 1 - seat_) % kSeats;  // how far under the top this worker's highest tile is
#pragma unroll 1
    for (int other = 0;; ++other) {
      SharedTile* tiles = shared().board.posted + tiles_before(other) + seat_;
      Barrier& posted = shared().signals[other].posted;
      if (other == strip) return post(tiles, posted);
      meet_workers(team_);  // the tops take the place of the last weights
      if (highest < 2) hand_over(desk_.tops[highest]);
      multiply(tiles, posted);
      live_ -= highest < 2;
      highest = highest == kSeats - 1 ? 0 : highest + 1;
      update(tiles);
    }
  }

 private:
  template <typename Visit>
  __forceinline__ void for_slots(Visit visit) {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      if (slot >= live_) break;
      visit(slot);
    }
  }

  // Calls visit(slot, fetch(slot)), and fetches a slot ahead. The first is fetched already.
  template <typename Fetch, typename Visit>
  __forceinline__ void for_slots(Pair next, Fetch fetch, Visit visit) {
    for_slots([&](int slot) {
      const Pair fetched = next;
      if (slot + 1 < kSlots) next = fetch(slot + 1);
      visit(slot, fetched);
    });
  }

  // Copies this worker's highest tile.
  __forceinline__ void hand_over(SharedTile& to) {
    const int mask = 1 << (live_ - 1);  // a comparison with the slot would send the slots to local memory
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      if (mask >> slot & 1) to.put(places_, slots_[slot]);
    }
  }

  // Gives the clerk this worker's part of P'C, for both panels of another strip.
  __forceinline__ void multiply(SharedTile* tiles, Barrier& posted) {
    HONE_PHASE("multiply");
    posted.wait(0);
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      const auto fetch = [&](int slot) { return load_now(tiles[slot * kSeats].halves[half].own(places_)); };
      Tile64 sums = {};
      for_slots(fetch(0), fetch, [&](int slot, const Pair& columns) { sums.add_product(slots_[slot], columns); });
      desk_.products[half][seat_].put(places_, sums);
    }
    call_clerk(team_);
  }

  __forceinline__ void update(SharedTile* tiles) {
    HONE_PHASE("update");
    await_clerk(team_);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto fetch = [&](int slot) { return tiles[slot * kSeats].halves[half].transposed(places_); };
      const Tile64 weights = desk_.weights[half].get_swapped(places_);
      for_slots(fetch(0), fetch, [&](int slot, const Pair& rows) { slots_[slot].add_product(weights, rows); });
    }
  }

  // The same products for the strip's own panels. The solver starts on the first while the second are summed.
  __forceinline__ void post(SharedTile* tiles, Barrier& posted) {
    HONE_PHASE("post");
    Tile64 sums = {};
    for_slots([&](int slot) {
      sums.add_product(slots_[slot], slots_[slot].half(0));
      tiles[slot * kSeats].put(places_, slots_[slot]);
    });
    desk_.products[0][seat_].put(places_, sums);
    call_clerk(team_);
    announce(posted);

    sums = {};
#pragma unroll 1
    for (int slot = 0; slot < live_; ++slot) {
      const Tile64 tile = tiles[slot * kSeats].get(places_);
      sums.add_product(tile, tile.half(1));
    }
    desk_.products[1][seat_].put(places_, sums);
    call_clerk_again(team_);
  }

  const int team_, seat_;
  Desk& desk_;
  const Places places_;
  int live_ = (kTiles + kSeats - 1 - seat_) / kSeats;  // slots that are not finished
  Tile64 slots_[kSlots];                               // with a column in each line
};
