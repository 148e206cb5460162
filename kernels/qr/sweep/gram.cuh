// Factors a panel P in two passes over its rows, with no reduction for each column.
//
// The first pass sums P'P in FP64, and the elimination turns that into R, L and U. Then S R is Householder's R, L is
// the top square of V, the rest of V is P inverse(U), and T = -U inverse(S R) inverse(L'). The error grows as the
// square of inverse(U), so that is measured, and a panel where it is too large is left untouched.
#pragma once

#include <hone/math.cuh>
#include <hone/mma.cuh>

#include "pairwise.cuh"
#include "sweep/results.cuh"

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
    for (int i = 0; i < 4; ++i) x[e][i] = rows[e][i];
    rows[e] = read(min(first + kWidth, kN - 8), e);
  };
  const auto multiply = [&](int e) {
#pragma unroll
    for (int p = 0; p < kGramProducts; ++p) {
      mma_f64(sums[p], x[e][left_of_product(p, 0)], x[e][left_of_product(p, 1)], x[e][right_of_product(p)]);
    }
  };
  widen_rows(0);
#pragma unroll 2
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
  for (int p = 0; p < kGramProducts; ++p) totals[p] = pairwise<4>([&](int other) { return partial[other][p][0][0]; });
#pragma unroll
  for (int p = 0; p < kGramProducts; ++p) {
    const int left = left_of_product(p, own_warp / 2), right = right_of_product(p);
    const int row = lane() / 4 * 4 + left, column = lane() % 4 * 8 + own_warp % 2 * 4 + right;
    shared().inbox[1].gram.squares[kGram][row][column] = totals[p];
    if (left != right) shared().inbox[1].gram.squares[kGram][column][row] = totals[p];
  }
}

// An upper triangular matrix, as the right operand of a product with a DoubleTile.
struct Triangle {
  double values[4][4][2];  // [block of columns][block of rows]

  // From the transpose of a square's lower part. Without `diagonal`, that includes the square's own.
  __forceinline__ Triangle(int square, const double* diagonal = nullptr) {
    const int column = lane() / 4, row = DoubleTile::column(0, 0);
    const double* own = held_shared(&shared().factors.squares[square][column][row]);
    each([&](int b, int k, int e) {
      double& value = values[b][k][e];
      value = k < b || row + e <= column ? own[8 * b * kSquareStride + 8 * k + e] : 0;
      if (diagonal && k == b && row + e == column) value = diagonal[8 * b + column];
    });
  }

  template <typename Visit>
  static __forceinline__ void each(Visit visit) {
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      if (i / 8 <= i % 4) visit(i % 4, i / 8, i / 4 % 2);
    }
  }
};

// Adds what one half of the left operand's columns gives. After the first, the product's first half is complete.
__forceinline__ void multiply_half(DoubleTile& product, const DoubleTile& left, const Triangle& right, int half) {
  Triangle::each([&](int b, int k, int e) {
    if (k / 2 == half) mma_f64(product.values[b], left.values[k][e], left.values[k][2 + e], right.values[b][k][e]);
  });
}

// Tile `part` of a factor's square, or with kTransposed of its transpose.
template <bool kTransposed>
__forceinline__ DoubleTile tile_of_square(int square, int part) {
  const int row = part * kTileRows + DoubleTile::row(0), column = DoubleTile::column(0, 0);
  const auto& entries = shared().factors.squares[square];
  const double* own = held_shared(kTransposed ? &entries[column][row] : &entries[row][column]);
  DoubleTile tile;
#pragma unroll
  for (int e = 0; e < 16; ++e) {
    const int down = e % 4 / 2 * 8, across = e / 4 * 8 + e % 2;
    tile.values[e / 4][e % 4] = own[kTransposed ? across * kSquareStride + down : down * kSquareStride + across];
  }
  return tile;
}

__forceinline__ FloatTile tile_of_t(int part) {
  DoubleTile t = tile_of_square<false>(kOfU, part);
  t.each(part, [](double& x, int, int, int below) { x = below > 0 ? 0 : x * (kUnswamp * kUnswamp); });
#pragma unroll 1
  for (int square = 0; square < 2; ++square) {
    DoubleTile product = {};
    const Triangle inverse(square, shared().factors.diagonals[square]);
    multiply_half(product, t, inverse, 1), multiply_half(product, t, inverse, 0);
    t = product;
  }
  return t.as<float>();
}

// S R, with L under its diagonal.
__forceinline__ FloatTile tile_of_top(int part) {
  DoubleTile top = tile_of_square<false>(kOfR, part);
  const DoubleTile l = tile_of_square<true>(kOfL, part);
  const double* signs = &shared().factors.diagonals[1][part * kTileRows + top.row(0)];
  const double sign[2] = {signs[0] * -kUnswamp, signs[8] * -kUnswamp};
  top.each(part, [&](double& x, int b, int i, int below) { x = below > 0 ? l.values[b][i] : x * sign[i / 2]; });
  return top.as<float>();
}

// Returns the number of a tile of V that no other warp has.
__forceinline__ int claim_tile() {
  return __shfl_sync(kFullWarp, lane() == 0 ? atomicAdd(&shared().next_tile, 1) : 0, 0);
}

// Follows the elimination. Four warps start on V, and the others first make T and the top square. Warps that are four
// apart share a tensor core, so those that make T are paired with those that need none.
__forceinline__ void finish_by_gram(int own_warp, int panel) {
  const int part = own_warp % 2, job = own_warp / 2;
  if (job == 3 && panel + 1 < kPanels) {
    HONE_PHASE("t");
    pack_tile(kN + part * kTileRows, tile_of_t(part));
  }
  __syncwarp();
  if (job == 1) {
    HONE_PHASE("top");
    leave_top(panel, part, tile_of_top(part));
    const Factors& f = shared().factors;
    const double tau = fabs(f.squares[kOfU][lane()][lane()]) * (f.diagonals[0][lane()] * kUnswamp);
    if (part == 1) shared().tau[lane()] = static_cast<float>(tau);
  }

  HONE_PHASE("form v");
  const auto first_row = [&](int tile) { return (panel + 1) * kWidth + tile * kTileRows; };
  int first = first_row(job % 2 == 0 ? job + part : claim_tile());
  if (first >= kN) return;
  const Triangle u_inverse(kOfL);
#pragma unroll 1
  while (first < kN) {
    FloatTile p = {};
    DoubleTile v = {};
#pragma unroll
    for (int half = 0; half < 2; ++half) {  // the registers have no room for both at once
      read_half(first, half, p);
      multiply_half(v, p.as<double>(), u_inverse, half);
      write_half(first, half, v.as<float>());
      pack_half(first, half, v.as<float>());
      __syncwarp();
    }
    first = first_row(claim_tile());
  }
}
