// Takes a strip from the input to registers and from shared memory to the output.
#pragma once

#include "strips/tiles.cuh"

// Where a strip lies. The matrix is taken to go on with an identity, up to a whole number of strips.
struct StripPlace {
  int64_t matrix;
  int n, index;

  __forceinline__ int column() const { return index * kWidth + RegisterTile::first_column(); }

  // This lane's four columns of row 0.
  template <typename T>
  __forceinline__ T* top(T* matrices) const {
    return settled(matrices + matrix * n * n + column());
  }

  // Only a warp's last slot can reach beyond the last row.
  template <typename Team>
  __forceinline__ int valid(int slot, int row) const {
    return slot + 1 < Team::kSlots || row < n ? n - column() : 0;
  }
};

template <typename Team, bool kAligned>
__forceinline__ void load_strip(RegisterTile (&strip)[Team::kSlots], const float* a, StripPlace place) {
  const float* top = place.top(a);
#pragma unroll
  for (int i = 0; i < 4 * Team::kSlots; ++i) {
    const int row = Team::tile(i / 4) * kTileRows + RegisterTile::row(i % 4), valid = place.valid<Team>(i / 4, row);
    Vector<float, 4> entries = {};
    if (valid > 0) entries = kAligned ? load_once(top + row * place.n) : load<4>(top + row * place.n, valid, false);
#pragma unroll
    for (int c = 0; c < 4; ++c) strip[i / 4].at(i % 4, c) = entries[c];
  }
}

template <typename Team>
__forceinline__ void spill_strip(RegisterTile (&strip)[Team::kSlots], SharedTile (&slots)[Team::kSlots],
                                 StripPlace place) {
#pragma unroll
  for (int i = 0; i < 4 * Team::kSlots; ++i) {
    RegisterTile& tile = strip[i / 4];
    store<4>(&slots[i / 4].at(RegisterTile::row(i % 4), RegisterTile::first_column()),
             {tile.at(i % 4, 0), tile.at(i % 4, 1), tile.at(i % 4, 2), tile.at(i % 4, 3)});
  }
  __syncwarp();
  const int diagonal = place.index * kWidth + lane(), tile = diagonal / kTileRows;
  if (diagonal >= place.n && tile % Team::kSeats == Team::seat()) {
    slots[tile / Team::kSeats].at(diagonal % kTileRows, lane()) = 1;
  }
  __syncwarp();
}

// entries(slot, row) gives this lane's four columns of a row. R gets its columns' scale back, and V has none.
template <typename Team, bool kAligned, typename Entries>
__forceinline__ void store_strip(float* h, StripPlace place, float own_unscale, Entries entries) {
  float unscale[4];
#pragma unroll
  for (int c = 0; c < 4; ++c) unscale[c] = __shfl_sync(kFullWarp, own_unscale, c, 4);
  float* top = place.top(h);
  const int seat = uniform(Team::seat());
  const auto store_slots = [&](int first_tile, int end_tile, auto factor) {
    const Slots rows = Team::slots(seat, first_tile, end_tile);
#pragma unroll 1
    for (int slot = rows.first; slot < rows.end; ++slot) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int row = Team::tile(slot) * kTileRows + RegisterTile::row(i), valid = place.n - place.column();
        Vector<float, 4> values = entries(slot, RegisterTile::row(i));
#pragma unroll
        for (int c = 0; c < 4; ++c) values[c] *= factor(row, c);
        if (valid <= 0 || row >= place.n) continue;
        kAligned ? store_once(top + row * place.n, values) : store(top + row * place.n, values, valid, false);
      }
    }
  };
  const int diagonal = 2 * place.index;
  store_slots(0, diagonal, [&](int, int c) { return unscale[c]; });
  store_slots(diagonal, diagonal + 2, [&](int row, int c) { return row <= place.column() + c ? unscale[c] : 1; });
  store_slots(diagonal + 2, ceil_div(place.n, kTileRows), [](int, int) { return 1.0f; });
}
