// Leaves a factored panel in shared memory: R and V in its own place for h, and V and T packed in the second inbox.
#pragma once

#include "sweep/layout.cuh"

// This lane's first entry of block b, in the panel's tile at row `first`. Its third is kEightRows further.
__forceinline__ float* place_in_panel(int first, int b) {
  return held_shared(&shared().panel.at(first, FloatTile::row(0), FloatTile::column(b, 0)));
}

constexpr int kEightRows = 8 * kWidth;

// Tiles move in halves of 16 columns.
__forceinline__ void read_half(int first, int half, FloatTile& tile) {
#pragma unroll
  for (int b = 2 * half; b < 2 * half + 2; ++b) {
    const float* place = place_in_panel(first, b);
    const Vector<float, 2> upper = load<2>(place), lower = load<2>(place + kEightRows);
    tile.values[b][0] = upper[0], tile.values[b][1] = upper[1];
    tile.values[b][2] = lower[0], tile.values[b][3] = lower[1];
  }
}

__forceinline__ FloatTile read_tile(int first) {
  FloatTile tile;
  read_half(first, 0, tile), read_half(first, 1, tile);
  return tile;
}

__forceinline__ void write_half(int first, int half, const FloatTile& tile) {
#pragma unroll
  for (int b = 2 * half; b < 2 * half + 2; ++b) {
    float* place = place_in_panel(first, b);
    store<2>(place, {tile.values[b][0], tile.values[b][1]});
    store<2>(place + kEightRows, {tile.values[b][2], tile.values[b][3]});
  }
}

__forceinline__ void pack_half(int first, int half, const FloatTile& tile) {
  Packed& packed = shared().inbox[1].packed;
  const int own = lane(), row = FloatTile::row_of_lanes(own % 8) + (own & 8), word = 8 * half + own / 16 * 4;
  const Halves halves = split_halves(tile.values[2 * half], tile.values[2 * half + 1], kPackedScale);
  store_matrices(&packed.at(first, row, word), halves.high);
  store_matrices(&packed.at(first, row, kWidth / 2 + word), halves.low);
}

__forceinline__ void pack_tile(int first, const FloatTile& tile) {
  pack_half(first, 0, tile), pack_half(first, 1, tile);
}

// Leaves tile `part` of the top square, which has R as scaled, and V under it.
__forceinline__ void leave_top(int panel, int part, FloatTile tile) {
  const float* restore = held_shared(&shared().restore[tile.column(0, 0)]);
  FloatTile v;
  tile.each(part, [&](float& x, int b, int i, int below) {
    v.values[b][i] = below > 0 ? x : below == 0;
    const float of_r = x * load<2>(restore + 8 * b)[i % 2];
    x = below > 0 ? x : of_r;
  });
  const int first = panel * kWidth + part * kTileRows;
  write_half(first, 0, tile), write_half(first, 1, tile);
  pack_tile(first, v);
}
