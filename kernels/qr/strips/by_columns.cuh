// Writes strips to matrices that are stored by columns.
#pragma once

#include "strips/columns.cuh"

// Writes a warp's tiles. Each lane gives the gain and the scale of the column with its number.
template <typename Team>
class ColumnWriter {
 public:
  __forceinline__ ColumnWriter(float* matrices, StripPlace place, float own_gain, float own_unscale)
      : place_(place), top_(held_global(matrices + (place.matrix * place.n + place.column()) * place.m)) {
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      gain_[c] = __shfl_sync(kFullWarp, own_gain, c, 4), unscale_[c] = __shfl_sync(kFullWarp, own_unscale, c, 4);
    }
  }

  __forceinline__ void write(RegisterTile (&strip)[Team::kSlots]) const {
#pragma unroll
    for (int slot = 0; slot < Team::kSlots; ++slot) write(slot, strip[slot]);
  }

  // Neighbouring lanes trade rows, so that one has four in the tile's upper half, and the other four in the lower.
  __forceinline__ void write(int slot, RegisterTile& tile) const {
    const bool lower = lane() % 2 == 1;
    Vector<float, 4> columns[4];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int c = i / 2, e = i % 2;
      const float above = restored(tile.at(e, c), c), below = restored(tile.at(2 + e, c), c);
      const float traded = __shfl_xor_sync(kFullWarp, lower ? above : below, 1);
      columns[c][e] = lower ? traded : above, columns[c][2 + e] = lower ? below : traded;
    }
    put(slot, columns);
  }

 protected:
  __forceinline__ float restored(float x, int c) const { return fmaf(x, gain_[c], x) * unscale_[c]; }

  // The first of the four rows of a tile that this lane stores.
  static __forceinline__ int first_row() { return lane() % 2 * 8 + (lane() & 2) * 2; }

  __forceinline__ void put(int slot, const Vector<float, 4> (&columns)[4]) const {
    const int m = place_.m, row = Team::tile(slot) * kTileRows + first_row();
    const int valid = row < m ? place_.n - place_.column() : 0;
    if (m % 4 == 0) {
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        if (c < valid) store_once(top_ + c * m + row, columns[c]);
      }
    } else {
#pragma unroll
      for (int c = 0; c < 4; ++c) store(top_ + c * m + row, columns[c], c < valid ? m - row : 0, false);
    }
  }

  StripPlace place_;

 private:
  float* top_;
  float gain_[4], unscale_[4];
};

// The same for a strip in shared memory, of which it writes R and zeros.
template <typename Team>
class TriangleWriter : ColumnWriter<Team> {
 public:
  __forceinline__ TriangleWriter(float* matrices, StripPlace place, SharedTile (&slots)[Team::kSlots], float own_gain,
                                 float own_unscale)
      : ColumnWriter<Team>(matrices, place, own_gain, own_unscale), slots_(slots) {}

  __forceinline__ void write(int slot) const {
    const int top = uniform(Team::tile(slot)) * kTileRows, first = this->first_row();
    Vector<float, 4> columns[4] = {};
    if (top < (this->place_.index + 1) * kWidth) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Vector<float, 4> row = load<4>(&slots_[slot].at(first + i, RegisterTile::first_column()));
#pragma unroll
        for (int c = 0; c < 4; ++c) {
          columns[c][i] = top + first + i <= this->place_.column() + c ? this->restored(row[c], c) : 0;
        }
      }
    }
    this->put(slot, columns);
  }

  __forceinline__ void write(Slots range) const {
#pragma unroll 1
    for (int slot = range.first; slot < range.end; ++slot) write(slot);
  }

 private:
  SharedTile (&slots_)[Team::kSlots];
};
