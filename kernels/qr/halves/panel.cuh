// The reflectors of a panel P, from its Gram matrix and its top tile alone.
//
// With P'P = R'R, Householder's vectors are the L of the LU factors of P - [R; 0], where each row of R takes the sign
// that makes the pivot large. So below the top tile V = P U^-1. T and tau are then made from V as it was rounded, which
// keeps Q orthogonal whatever the panel's condition. A bad condition shows only in Q'P, where the caller measures it.
#pragma once

#include <hone/approximate.cuh>

#include "halves/ring.cuh"

// By one warpgroup: X'X, for the X in `count` tiles of the ring.
__forceinline__ void make_gram(Shared& shared, float (&sums)[32], Place place, int count) {
  clear(sums);
#pragma unroll 1
  for (int i = 0; i < count; ++i, place = place + 1)
    start_product_transposed(sums, shared.at(place), shared.at(place), true);
  wait_for_products<0>(sums);
}

// By the first warpgroup.
__forceinline__ void store_gram(Square& square, const float (&sums)[32]) {
  const unsigned thread = thread_index();
  float* own = &square[thread / 32 * 16 + thread % 32 / 4][thread % 4 * 2];
#pragma unroll
  for (int i = 0; i < 32; i += 2) store<2>(own + i % 4 * 4 * kStride + i / 4 * 8, {sums[i], sums[i + 1]});
}

// By one warpgroup: the transpose of a tile, laid out as sums are.
__forceinline__ void load_transposed(float (&sums)[32], HalfTile& tile) {
  const unsigned thread = thread_index(), lane = thread % 32, piece = thread % 128 / 32 * 2 + lane / 8 % 2;
#pragma unroll
  for (int s = 0; s < 4; ++s) {
    const Words words = load_matrices<true>(piece_of(tile, lane / 16 * 8 + lane % 8, piece) + s * 16 * 32);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float2 pair = unpack_halves(words[i]);
      sums[8 * s + 2 * i] = pair.x, sums[8 * s + 2 * i + 1] = pair.y;
    }
  }
}

// By both warpgroups, after the elimination: replaces the panel's `count` tiles by V's. Those next to the top get what
// rounding took from U^-1 too, because a banded matrix has all its weight there, and no error to spare.
__forceinline__ void make_vectors(Shared& shared, int group, Place head, int count) {
  const unsigned thread = thread_index(), column = thread % 128 / 32 * 16 + thread % 32 / 4, row = thread % 4 * 2;
  const float scales[2] = {shared.top[column][kWidth], shared.top[column + 8][kWidth]};
  Fragment inverse, rest, vectors;  // all transposed
#pragma unroll
  for (int s = 0; s < 4; ++s) {
    float upper[2][4], lower[2][4];
#pragma unroll
    for (int e = 0; e < 8; ++e) {
      const unsigned i = row + 16 * s + e / 4 * 8 + e % 2, j = column + e / 2 % 2 * 8;
      const float x = shared.top[i][j] * scales[e / 2 % 2];
      upper[e / 4][e % 4] = i > j ? 0 : x, lower[e / 4][e % 4] = i > j ? x : i == j;
    }
    const Halves halves = split_halves(upper[0], upper[1]);
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      inverse.steps[s][e] = halves.high[e], rest.steps[s][e] = halves.low[e];
      vectors.steps[s][e] = pack_halves(lower[e / 2][e % 2 * 2], lower[e / 2][e % 2 * 2 + 1]);
    }
  }
  if (group == 1) store_fragment<false>(shared.at(head + (count - 1)), vectors);
  if (int i = count - 2 - group; i >= 0) {
    float sums[32];
    const auto finish_product = [&] {
      wait_for_products<0>(sums);
      vectors = as_operand<Fp16>(sums);
      barrier_sync(kOwnGroup + group, 128);
    };
    start_product(sums, rest, shared.at(head + i), false);
    start_product(sums, inverse, shared.at(head + i), true);
    finish_product();
#pragma unroll 1
    for (; i >= 2; i -= 2) {
      start_product(sums, inverse, shared.at(head + (i - 2)), false);
      store_fragment<false>(shared.at(head + i), vectors);
      finish_product();
    }
    store_fragment<false>(shared.at(head + i), vectors);
  }
  show_to_async_units();
}

// The transpose of a 16 x 16 block of shared.overlaps, as a right operand.
__forceinline__ Halves right_operand(Shared& shared, int block_row, int block_column, int lane) {
  float values[2][4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const auto pair =
        load<2>(&shared.overlaps[16 * block_row + i / 2 * 8 + lane / 4][16 * block_column + i % 2 * 8 + lane % 4 * 2]);
    values[i / 2][i % 2 * 2] = pair[0], values[i / 2][i % 2 * 2 + 1] = pair[1];
  }
  return split_halves(values[0], values[1]);
}

// By the second warpgroup, with V'V in shared.overlaps: writes T - I. T is the inverse of that upper triangle with the
// diagonal halved. Each warp inverts a diagonal block, and then finds the rest of those 16 rows.
__forceinline__ void make_triangle(Shared& shared, HalfTile& triangle, float* tau) {
  const int lane = thread_index() % 32, warp = warp_index() % 4;
  const int first = 16 * warp, column = lane % 16;
  const float own_tau = 2 * quick_inverse(shared.overlaps[first + column][first + column]);
  Vector<float, 16> x;
#pragma unroll
  for (int i = 0; i < 16; ++i) x[i] = i == column;
#pragma unroll
  for (int l = 15; l >= 0; --l) {
    const auto above = load<16>(&shared.overlaps[first + l][first]);
    x[l] *= __shfl_sync(kFullWarp, own_tau, l);
#pragma unroll
    for (int i = 0; i < l; ++i) x[i] -= above[i] * x[l];
  }
  __syncwarp();
  if (lane < 16) store(&shared.overlaps[first + column][first], x);
  barrier_sync(kOwnGroup + 1, 128);

  float sums[4][2][4] = {};
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    float block[2][4] = {};  // of T
    if (j == warp) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        block[i / 4][i % 4] =
            shared.overlaps[16 * j + i / 4 * 8 + lane % 4 * 2 + i % 2][16 * j + i % 4 / 2 * 8 + lane / 4];
      }
    } else if (j > warp) {
      mma<true>(block, split_halves(sums[j][0], sums[j][1], -1), right_operand(shared, j, j, lane));
    }
    const Halves halves = split_halves(block[0], block[1]);
#pragma unroll
    for (int later = j + 1; later < 4; ++later) mma<true>(sums[later], halves, right_operand(shared, later, j, lane));
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = first + i % 2 * 8 + lane / 4, right = row - (16 * j + i / 2 * 8 + lane % 4 * 2);
      const float* pair = &block[i / 2][i % 2 * 2];
      piece_of(triangle, row, 2 * j + i / 2)[lane % 4] = pack_halves(pair[0] - (right == 0), pair[1] - (right == 1));
    }
  }
  show_to_async_units();
  if (lane < 16) tau[first + column] = own_tau;
}
