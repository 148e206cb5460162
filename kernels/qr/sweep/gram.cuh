// Factors a panel P in two passes over its rows, with no reduction for each column.
//
// The first pass sums P'P in FP64, and the elimination turns that into R, L and U. Then -S R is Householder's R, L is
// the top square of V, and the second pass makes the rest of V as P inverse(U). The error grows with inverse(U), so
// that is measured, and a panel where it is too large is left untouched.
#pragma once

#include <hone/mma.cuh>

#include "pairwise.cuh"
#include "sweep/results.cuh"

// The instruction that converts to FP64 holds up the tensor cores, so these move the bits instead.

// x 2^-896, for finite x.
__forceinline__ double widen_low(float x) {
  const int bits = __float_as_int(x);
  return __hiloint2double(bits >> 3 & 0x8fffffff, static_cast<uint32_t>(bits) << 29);
}

// x 2^128, for finite x. Under the normal range, x is taken as 2^-127 + x / 2.
__forceinline__ double widen_high(float x) {
  const double low = widen_low(x);
  return __hiloint2double(__double2hiint(low) | 0x40000000, __double2loint(low));
}

// Each lane has four columns, and a product is of two of them with one. Symmetry gives the rest.
// The digits of these numbers list them, from the right.
constexpr int left_of_product(int product, int i) { return (i == 0 ? 0x12120 : 0x33231) >> 4 * product & 3; }
constexpr int right_of_product(int product) { return 0x32100 >> 4 * product & 3; }

// For the four warps of a warpgroup, which take eight rows at a time.
__forceinline__ void sum_gram(int own_warp, int top) {
  double sums[kGramProducts][4] = {};
  const auto read = [&](int first, int e) {
    return load<4>(&shared().panel.at(first, lane() % 4 * 2 + e, lane() / 4 * 4));
  };
  int first = top + 8 * own_warp;
  Vector<float, 4> rows[2] = {read(first, 0), read(first, 1)};
  double x[2][4];
  const auto widen_rows = [&](int e) {
#pragma unroll
    for (int i = 0; i < 4; ++i) x[e][i] = widen_high(rows[e][i]);
    rows[e] = read(min(first + kWidth, kN - 8), e);
  };
  const auto multiply = [&](int e) {
#pragma unroll
    for (int p = 0; p < kGramProducts; ++p) {
      mma_f64(sums[p], x[e][left_of_product(p, 0)], x[e][left_of_product(p, 1)], x[e][right_of_product(p)]);
    }
  };
  widen_rows(0);
#pragma unroll 1
  while (first < kN) {
    widen_rows(1);
    multiply(0);
    first += kWidth;
    widen_rows(0);
    multiply(1);
  }
  double* partial = held_shared(&shared().inbox[1].gram.partial[own_warp][0][0][lane()]);
#pragma unroll
  for (int i = 0; i < 4 * kGramProducts; ++i) partial[32 * i] = sums[i / 4][i % 4];
}

// Adds up the warps' parts, for the four warps of a warpgroup. Each takes one sum of every product.
__forceinline__ void total_gram(int own_warp) {
  const auto* partial = reinterpret_cast<const double(*)[kGramProducts][4][32]>(
      held_shared(&shared().inbox[1].gram.partial[0][0][own_warp][lane()]));
  double totals[kGramProducts];
#pragma unroll
  for (int p = 0; p < kGramProducts; ++p) {
    totals[p] = pairwise<4>([&](int other) { return partial[other][p][0][0]; }) * 0x1p-256;  // undoes widen_high()
  }
#pragma unroll
  for (int p = 0; p < kGramProducts; ++p) {
    const int left = left_of_product(p, own_warp / 2), right = right_of_product(p);
    const int row = lane() / 4 * 4 + left, column = lane() % 4 * 8 + own_warp % 2 * 4 + right;
    shared().inbox[1].gram.total(row, column) = totals[p];
    if (left != right) shared().inbox[1].gram.total(column, row) = totals[p];
  }
}

// inverse(U), as the right operand of a product with a DoubleTile.
struct Triangle {
  Vector<double, 2> values[4][4];  // [block of columns][block of rows]

  __forceinline__ Triangle() {
    const double* own = held_shared(&shared().results.u_inverse[lane() / 4][DoubleTile::column(0, 0)]);
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      if (i / 4 <= i % 4) values[i % 4][i / 4] = load<2>(own + i % 4 * 8 * kResultStride + i / 4 * 8);
    }
  }
};

// Adds what one half of the left operand's columns gives. After the first, the product's first half is complete.
__forceinline__ void multiply_half(DoubleTile& product, const DoubleTile& left, const Triangle& right, int half) {
#pragma unroll
  for (int i = 16 * half; i < 16 * half + 16; ++i) {
    const int b = i % 4, k = i / 8, e = i / 4 % 2;
    if (k <= b) mma_f64(product.values[b], left.values[k][e], left.values[k][2 + e], right.values[b][k][e]);
  }
}

__forceinline__ FloatTile tile_of_result(const float (&square)[kWidth][kResultStride], int part) {
  const float* own = held_shared(&square[part * kTileRows + FloatTile::row(0)][FloatTile::column(0, 0)]);
  FloatTile tile;
  tile.each(part, [&](float& x, int b, int i, int) { x = load<2>(own + i / 2 * 8 * kResultStride + 8 * b)[i % 2]; });
  return tile;
}

// Follows the elimination. The warps take the tiles of T, of the top square and of the rest of V in turn.
__forceinline__ void finish_by_gram(int own_warp, int panel) {
  HONE_PHASE("form v");
  const int part = own_warp % 2;
  if (own_warp / 2 == 2) {
    FloatTile t = tile_of_result(shared().results.t, part);
    t.each(part, [](float& x, int, int, int below) { x = below > 0 ? 0 : x; });
    pack_tile(kN + part * kTileRows, t);
  }
  if (own_warp / 2 == 3) leave_top(panel, part, tile_of_result(shared().results.top, part));
  int first = (panel + 1) * kWidth + own_warp * kTileRows;
  if (first >= kN) return;
  const Triangle u_inverse;
#pragma unroll 1
  for (; first < kN; first += kWorkerWarps * kTileRows) {
    FloatTile p = {};
    DoubleTile v = {};
#pragma unroll
    for (int half = 0; half < 2; ++half) {  // the registers have no room for both at once
      read_half(first, half, p);
      DoubleTile wide;
      p.each(0, [&](float& x, int b, int i, int) { wide.values[b][i] = widen_low(x); });
      multiply_half(v, wide, u_inverse, half);
      p = v.as<float>();
      write_half(first, half, p);
      pack_half(first, half, p);
      __syncwarp();
    }
  }
}
