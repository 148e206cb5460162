// Takes a strip from the input to registers and from shared memory to the output.
#pragma once

#include "strips/tiles.cuh"

// Up to a whole panel, a matrix is taken to go on with zeros, and on the diagonal with this. It is about the norm that
// columns are scaled to, since those of a wide matrix reach over it.
constexpr float kPadding = kStrict ? 0x1p13f : 1;

// Where a strip lies in matrices of m x n.
struct StripPlace {
  int64_t matrix;
  int m, n, index;
  bool aligned = false;  // whether each row starts at a multiple of 16 bytes

  __forceinline__ int pivots() const { return min(m, n); }
  __forceinline__ int panels() const { return ceil_div(pivots(), kWidth); }

  // The same strip of matrices that have only the rows of the pivots, as R has.
  __forceinline__ StripPlace in_triangle() const { return {matrix, pivots(), n, index}; }

  __forceinline__ int column() const { return index * kWidth + RegisterTile::first_column(); }

  // This lane's four columns of row 0.
  template <typename T>
  __forceinline__ T* top(T* matrices) const {
    return held_global(matrices + matrix * m * n + column());
  }

  // Only a warp's last slot can reach beyond the last row.
  template <typename Team>
  __forceinline__ int valid(int slot, int row) const {
    return slot + 1 < Team::kSlots || row < m ? n - column() : 0;
  }
};

template <typename Team, bool kAligned>
__forceinline__ void load_strip(RegisterTile (&strip)[Team::kSlots], const float* a, StripPlace place) {
  const float* top = place.top(a);
#pragma unroll
  for (int i = 0; i < 4 * Team::kSlots; ++i) {
    const int row = Team::tile(i / 4) * kTileRows + RegisterTile::row(i % 4), valid = place.valid<Team>(i / 4, row);
    Vector<float, 4> entries = {};
    const float* from = top + int64_t{row} * place.n;
    if (valid > 0) entries = kAligned ? load_once(from) : load<4>(from, valid, false);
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
  if (diagonal >= place.pivots() && tile % Team::kSeats == Team::seat()) {
    slots[tile / Team::kSeats].at(diagonal % kTileRows, lane()) = kPadding;
  }
  __syncwarp();
}

// Writes a warp's tiles to a compact output. R gets its columns' gain and scale, and V has neither.
template <typename Team>
class StripWriter {
 public:
  __forceinline__ StripWriter(float* h, StripPlace place, SharedTile (&slots)[Team::kSlots], float own_gain,
                              float own_unscale)
      : place_(place), top_(place.top(h)), slots_(slots) {
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      gain_[c] = __shfl_sync(kFullWarp, own_gain, c, 4), unscale_[c] = __shfl_sync(kFullWarp, own_unscale, c, 4);
    }
  }

  __forceinline__ void write(int slot) const {
    const int first_row = uniform(Team::tile(slot)) * kTileRows, valid = place_.n - place_.column();
    Vector<float, 4> rows[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) rows[i] = load<4>(&slots_[slot].at(RegisterTile::row(i), RegisterTile::first_column()));
    if (first_row < (place_.index + 1) * kWidth) {
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const int c = i % 4;
        float& x = rows[i / 4][c];
        const float of_r = (kStrict ? fmaf(x, gain_[c], x) : x) * unscale_[c];
        x = first_row + RegisterTile::row(i / 4) <= place_.column() + c ? of_r : x;
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = first_row + RegisterTile::row(i);
      if (valid <= 0 || row >= place_.m) continue;
      float* to = top_ + row * place_.n;
      place_.aligned ? store_once(to, rows[i]) : store(to, rows[i], valid, false);
    }
  }

  __forceinline__ void write(Slots range) const {
#pragma unroll 1
    for (int slot = range.first; slot < range.end; ++slot) write(slot);
  }

 private:
  StripPlace place_;
  float* top_;
  SharedTile (&slots_)[Team::kSlots];
  float gain_[4], unscale_[4];
};
