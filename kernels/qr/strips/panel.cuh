// What is left of a strip from its diagonal down, in shared memory. Factoring it leaves R and V in place, T and tau.
#pragma once

#include "strips/tiles.cuh"

struct PanelResult {
  SharedTile t[2];
  float tau[kWidth];
};

template <typename Team>
struct Panel {
  SharedTile (&slots)[Team::kSlots];  // this warp's
  int top_tile;
  Slots rows;
  PanelResult& result;
  int last_row;  // the matrix's, counted from the panel's top. In the strict tier, no reflector starts there or below

  // The panel's row that a slot starts at. Rows under kWidth are its top square.
  __forceinline__ int first_row(int slot) const { return (Team::tile(slot) - top_tile) * kTileRows; }
  __forceinline__ SharedTile& tile(int slot) const { return slots[slot]; }

  // Whether this warp's first tile is in the top square. No other can be.
  __forceinline__ bool has_top() const { return first_row(rows.first) < kWidth; }

  // The tile of T that this warp makes and packs, or a negative number. It falls to the warps with the least to do.
  __forceinline__ int tile_of_t() const {
    return (warp() - Team::warp_of(top_tile) & Team::kWarps - 1) - (Team::kWarps - 2);
  }
};
