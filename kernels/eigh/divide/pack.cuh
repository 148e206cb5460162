// The reduction's state between two launches, and the kernel that makes the first one from the input.
#pragma once

#include <hone/reduce.cuh>

#include "divide/tile.cuh"

namespace divide {

// What a band has besides its tiles.
struct CarriedBand {
  BandVectors vectors;
  float diagonal[kSide];  // a copy of its tile's
  float lost[kSide];      // what rounding has taken from that diagonal
};

constexpr int kPackWarps = 4;

// A warp for each tile. `largest` gets the size of the tile's largest entry. That is infinite if the tile or its mirror
// image has an entry that is not finite, and such an entry becomes zero.
__global__ void __launch_bounds__(32 * kPackWarps)
    pack_tiles(const float* __restrict__ a, StoredTile* __restrict__ tiles, float* largest, CarriedBand* carried,
               int* arrivals, int n) {
  const int64_t matrix = blockIdx.y;
  const int bands = bands_of(n), tile = blockIdx.x * kPackWarps + threadIdx.x / 32, lane = lane_index();
  if (tile >= tiles_in(bands)) return;
  const Place place = place_of(tile);
  const bool on_diagonal = place.row == place.column;
  a += matrix * n * n;
  const bool aligned = n % 4 == 0;
  const auto read = [&](int row, int column) {
    return load<4>(a + row * n + column, row < n ? n - column : 0, aligned);
  };

  HeldTile packed;
  float size = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const int inner_row = first_row() + i % 4, inner_column = first_column(i / 4);
    const int row = kSide * place.row + inner_row, column = kSide * place.column + inner_column;
    Quad quad = read(row, column);
    const Quad mirrored = read(kSide * place.column + inner_row, kSide * place.row + inner_column);
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      if (!isfinite(quad[j]) || !isfinite(mirrored[j])) size = INFINITY;
      if (column + j > row && column + j < n) quad[j] = a[(column + j) * n + row];
      if (!isfinite(quad[j])) quad[j] = 0;
      size = fmaxf(size, fabsf(quad[j]));
    }
    packed.at(i / 4, i % 4) = quad;
  }
  copy_tile(tiles[matrix * tiles_in(bands) + tile], packed);
  size = warp_reduce(size, Max());
  if (lane == 0) largest[matrix * tiles_in(bands) + tile] = size;
  if (lane == 0 && tile == 0) arrivals[matrix] = 0;
  if (!on_diagonal) return;

  CarriedBand& band = carried[matrix * bands + place.row];
  const int row = kSide * place.row + lane;
  const float entry = row < n ? a[row * n + row] : 0;
  band.vectors.v[lane] = band.vectors.w[lane] = band.vectors.x[lane] = band.lost[lane] = 0;
  band.diagonal[lane] = isfinite(entry) ? entry : 0;
}

}  // namespace divide
