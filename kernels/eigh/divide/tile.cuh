// The reduction's unit of work: a 32 x 32 tile of the lower triangle, which one warp holds and sweeps.
//
// A band is 32 rows, and tiles are numbered band by band, so the tiles of a leading submatrix come first. Diagonal
// tiles are whole. A lane has 4 rows by 8 columns, as the quads [half][row], wherever the tile is kept.
#pragma once

#include "divide/stages.cuh"

namespace divide {

constexpr int kSide = 32;

constexpr int bands_of(int rows) { return ceil_div(rows, kSide); }
constexpr int tiles_in(int bands) { return bands * (bands + 1) / 2; }

// The bands of a tile's rows and of its columns.
struct alignas(8) Place {
  int row, column;
};

inline Place place_of(int tile) {
  int row = static_cast<int>(sqrtf(2.0f * tile));
  if (tiles_in(row) > tile) --row;
  return {row, tile - tiles_in(row)};
}

__forceinline__ int lane_index() { return threadIdx.x % 32; }
__forceinline__ int lane_bit(int bit) { return threadIdx.x >> bit & 1; }

// Lanes 1 apart share their rows and lanes 2 apart their columns, which halves the cost of reading a vector's quad.
// Lanes 16 apart have their halves swapped, so that they can exchange sums without selecting them.
__forceinline__ int first_row() { return 4 * lane_bit(1) + 8 * lane_bit(3) + 16 * lane_bit(4); }
__forceinline__ int first_column(int half) { return 4 * (half ^ lane_bit(4)) + 8 * lane_bit(0) + 16 * lane_bit(2); }

struct StoredTile {
  Quad quads[2][4][32];

  __forceinline__ Quad& at(int half, int row) { return quads[half][row][lane_index()]; }
  __forceinline__ Quad pick(int half, int row) { return at(half, row); }
};

// In registers: the indices of at() must be constants, and pick() takes any row.
struct HeldTile {
  Quad quads[2][4];

  __forceinline__ Quad& at(int half, int row) { return quads[half][row]; }
  __forceinline__ Quad pick(int half, int row) {
    Quad picked;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const float a = quads[half][0][j], b = quads[half][1][j], c = quads[half][2][j], d = quads[half][3][j];
      picked[j] = row & 2 ? (row & 1 ? d : c) : (row & 1 ? b : a);
    }
    return picked;
  }
};

template <typename To, typename From>
__forceinline__ void copy_tile(To& to, From& from, float scale = 1) {
  Quad quads[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) quads[i] = from.at(i / 4, i % 4);
#pragma unroll
  for (int i = 0; i < 8; ++i) to.at(i / 4, i % 4) = scaled_quad(quads[i], scale);
}

// A band's part of three vectors. The tiles still lack the update -v w' - w v', and x is the row to be reflected next.
struct alignas(16) BandVectors {
  float v[kSide], w[kSide], x[kSide];
};

__forceinline__ float updated_entry(float entry, float row_v, float row_w, float column_v, float column_w) {
  return fmaf(-row_w, column_v, fmaf(-row_v, column_w, entry));
}

// Sums quads over the four lanes that differ in two bits. A lane gets entry 2 * lane_bit(kHigh) + lane_bit(kLow).
template <int kHigh, int kLow>
__forceinline__ float fold_quad(const Quad& quad) {
  const auto fold = [](float first, float second, int bit) {
    return (lane_bit(bit) ? second : first) + __shfl_xor_sync(kFullWarp, lane_bit(bit) ? first : second, 1 << bit);
  };
  const float even = fold(quad[0], quad[2], kHigh), odd = fold(quad[1], quad[3], kHigh);
  return fold(even, odd, kLow);
}

// Entry summed_row() of tile * x, and entry summed_column() of tile' * x.
struct TileSums {
  float row, column;
};

__forceinline__ int summed_row() { return first_row() + 2 * lane_bit(2) + lane_bit(0); }
__forceinline__ int summed_column() { return first_column(0) + 2 * lane_bit(3) + lane_bit(1); }

// Applies the pending update to a tile, and multiplies the result by x from both sides.
template <typename AnyTile>
__forceinline__ TileSums sweep_tile(AnyTile& tile, const BandVectors& rows, const BandVectors& columns) {
  const int row = first_row();
  const Quad row_v = load<4>(rows.v + row), row_w = load<4>(rows.w + row), row_x = load<4>(rows.x + row);
  Quad row_sums, column_sums[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int column = first_column(half);
    const Quad v = load<4>(columns.v + column), w = load<4>(columns.w + column), x = load<4>(columns.x + column);
    Quad quads[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) quads[i] = tile.at(half, i);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const float entry = quads[i][j] = updated_entry(quads[i][j], row_v[i], row_w[i], v[j], w[j]);
        row_sums[i] = half + j == 0 ? entry * x[j] : fmaf(entry, x[j], row_sums[i]);
        column_sums[half][j] = i == 0 ? entry * row_x[i] : fmaf(entry, row_x[i], column_sums[half][j]);
      }
      tile.at(half, i) = quads[i];
    }
  }
#pragma unroll
  for (int j = 0; j < 4; ++j) column_sums[0][j] += __shfl_xor_sync(kFullWarp, column_sums[1][j], 16);
  return {fold_quad<2, 0>(row_sums), fold_quad<3, 1>(column_sums[0])};
}

}  // namespace divide
