// Leaves a factored panel in shared memory: R and V in its own place for h, and V and T packed for the products.
#pragma once

#include "pairs/strip.cuh"

// A panel that is being factored.
struct Panel {
  int index;
  Columns& columns;
  Bay& spare;  // has the scratch, and then takes V

  // The block's first row from the top square down, and its first under that square.
  __forceinline__ int top() const { return first_band(index) * kWidth; }
  __forceinline__ int below() const { return first_band(index + 1) * kWidth; }

  __forceinline__ bool is_last() const { return index == kPanels - 1; }
};

// Where a lane has its part of a swizzled tile. Its four pieces of a row differ only in two bits of their address.
class TilePlace {
 public:
  __forceinline__ void move_down(int rows) { offset_ += rows * 128; }

 protected:
  __forceinline__ TilePlace(const void* first) : offset_(shared_address(first) - shared_address(&shared())) {}

  __forceinline__ char* piece(int i) const { return dynamic_shared<char>() + (offset_ ^ 32 * i); }

 private:
  unsigned offset_;
};

// Tiles move in halves of 16 columns.
struct FloatPlace : TilePlace {
  __forceinline__ FloatPlace(Columns& columns, int first)
      : TilePlace(&columns.at(first, FloatTile::row(0), FloatTile::column(0, 0))) {}

  __forceinline__ Vector<float, 2>& pair(int b, int lower) const {
    return *reinterpret_cast<Vector<float, 2>*>(piece(b) + lower * 8 * 128);
  }

  __forceinline__ FloatTile read() const {
    FloatTile tile;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const Vector<float, 2> values = pair(i / 2, i % 2);
      tile.values[i / 2][i % 2 * 2] = values[0], tile.values[i / 2][i % 2 * 2 + 1] = values[1];
    }
    return tile;
  }

  __forceinline__ void write(const FloatTile& tile, int half) const {
#pragma unroll
    for (int i = 4 * half; i < 4 * half + 4; ++i) {
      pair(i / 2, i % 2) = {tile.values[i / 2][i % 2 * 2], tile.values[i / 2][i % 2 * 2 + 1]};
    }
  }

  __forceinline__ void write(const FloatTile& tile) const { write(tile, 0), write(tile, 1); }
};

struct PackedPlace : TilePlace {
  template <typename Packed>
  __forceinline__ PackedPlace(Packed& packed, int first, int own = lane())
      : TilePlace(&packed.at(first, FloatTile::row_of_lanes(own % 8) + (own & 8), own / 16 * 4)) {}

  __forceinline__ void write(const FloatTile& tile, int half) const {
    const Halves halves = split_halves(tile.values[2 * half], tile.values[2 * half + 1], kPackedScale);
    store_matrices(piece(half), halves.high), store_matrices(piece(2 + half), halves.low);
  }

  __forceinline__ void write(const FloatTile& tile) const { write(tile, 0), write(tile, 1); }
};

// Leaves tile `part` of the top square, which has R as scaled, and V under it.
__forceinline__ void leave_top(const Panel& panel, int part, FloatTile tile) {
  const float* unscale = held_shared(&shared().unscale[panel.index & 1][tile.column(0, 0)]);
  const float* gain = held_shared(&factoring().gain[tile.column(0, 0)]);
  FloatTile v;
  tile.each(part, [&](float& x, int b, int i, int below) {
    v.values[b][i] = below > 0 ? x : below == 0;
    const float of_r = restored(x, load<2>(gain + 8 * b)[i % 2], load<2>(unscale + 8 * b)[i % 2]);
    x = below > 0 ? x : of_r;
  });
  const int first = panel.top() + part * kTileRows;
  FloatPlace(panel.columns, first).write(tile);
  PackedPlace(panel.spare.v, first).write(v);
}
