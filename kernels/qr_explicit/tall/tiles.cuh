// A warp's arithmetic on tiles, and the elimination of a stack of four tiles by a block.
#pragma once

#include <hone/mma.cuh>

#include "tall/corner.cuh"
#include "tall/layout.cuh"

namespace tall {

constexpr int kStack = 4;  // tiles, and warps

// A tile in shared memory, by rows.
constexpr int kSquarePitch = kSide + 4;
using Square = double[kSide][kSquarePitch];

// Calls visit(row, column, offset in a tile) for the first of each of this lane's pairs.
template <typename Visit>
__forceinline__ void for_own_pairs(Visit visit) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < 16; ++i) visit(i / 4 * 8 + lane / 4, i % 4 * 8 + lane % 4 * 2, i * 64 + 2 * lane);
}

// A tile in a warp's registers. While it is eliminated, it holds negatives.
struct Sums {
  double values[2][4][4];

  // Calls visit(row, column, entry, the entry on its right) for each of this lane's pairs.
  template <typename Visit>
  __forceinline__ void for_pairs(Visit visit) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      double* pair = values[i / 8][i % 4] + i / 4 % 2 * 2;
      visit(i / 4 * 8 + lane / 4, i % 4 * 8 + lane % 4 * 2, pair[0], pair[1]);
    }
  }

  // Adds a b', or a b.
  template <bool kTransposed>
  __forceinline__ void add_product(const double* a, const double* b) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int depth = 0; depth < 4; ++depth) {
      Vector<double, 2> left[4], right[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        left[i] = load<2>(a + block_start(i, depth) + 2 * lane);
        const double* down = b + block_start(depth, i) + lane % 4 * 16 + lane / 4;
        right[i] = kTransposed ? load<2>(b + block_start(i, depth) + 2 * lane) : Vector<double, 2>{down[0], down[8]};
      }
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const int odd = i / 8, half = i / 4 % 2;
        mma_f64(values[half][i % 4], left[2 * half][odd], left[2 * half + 1][odd], right[i % 4][odd]);
      }
    }
  }
};

struct StackShared {
  Quad pending[kStack][kSide];  // the next columns, as Sums has them
  Square solved[kStack];
  Square cholesky[2];  // for signs: the tiles of L that belong to the second and the fourth tile
};

// Eliminates kStep columns, which are the first or the second half of the registers' first block.
template <bool kForSigns>
__forceinline__ unsigned eliminate_columns(const Sums& sums, StackShared& shared, int block, int half) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32, first = 8 * block + kStep * half;
  if (lane / 2 % 2 == half) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const double* pair = sums.values[i / 2][0] + i % 2 * 2;
      store<2>(&shared.pending[warp][8 * i + lane / 4][lane % 2 * 2], {pair[0], pair[1]});
    }
  }
  __syncthreads();
  Corner corner(shared.pending[0] + first, shared.pending[warp][lane]);
  unsigned flipped = 0;
  if constexpr (kForSigns) {
    const Quad own_cholesky = load<kStep>(&shared.cholesky[warp / 2][lane][first]);
    flipped = corner.factor_with_signs(&shared.cholesky[0][first][first], kSquarePitch, own_cholesky, warp % 2 == 1);
  } else {
    corner.factor_cholesky(static_cast<int>(threadIdx.x) - first);
  }
  store(&shared.solved[warp][lane][first], corner.own);
  __syncthreads();
  return flipped << first;
}

// Eliminates the stack's columns, and leaves the factors in `solved`.
//
// For Cholesky's factor the first tile is on the diagonal, and the others are any in its column. For signs the tiles
// are the diagonal one, its transpose, one below it, and the transpose of one right of it. Returns the signs' bits.
template <bool kForSigns>
__forceinline__ unsigned eliminate_stack(Sums& sums, StackShared& shared) {
  const int warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const Square &left = shared.solved[warp], &right = shared.solved[kForSigns ? 1 - warp % 2 : 0];
  const auto update = [&](int place, int block, int first) {
    const double y = right[8 * block + g][first + t];
    mma_f64(sums.values[0][place], left[g][first + t], left[8 + g][first + t], y);
    mma_f64(sums.values[1][place], left[16 + g][first + t], left[24 + g][first + t], y);
  };
  unsigned flipped = 0;
#pragma unroll 1
  for (int block = 0;; ++block) {
    flipped |= eliminate_columns<kForSigns>(sums, shared, block, 0);
    update(0, block, 8 * block);
    flipped |= eliminate_columns<kForSigns>(sums, shared, block, 1);
    if (block == 3) return flipped;
#pragma unroll
    for (int place = 0; place < 3; ++place) {  // the registers move along, so that the next block is the first
      if (place > 0 && block + place >= 3) break;
#pragma unroll
      for (int i = 0; i < 8; ++i) sums.values[i / 4][place][i % 4] = sums.values[i / 4][place + 1][i % 4];
      update(place, block + place + 1, 8 * block);
      update(place, block + place + 1, 8 * block + kStep);
    }
  }
}

}  // namespace tall
