// Factors a panel P through its Gram matrix.
//
// With B the top 64 rows of P, Householder's factors are given by P'P = R'R and B - R = L U, where each row of R gets
// the sign that avoids cancellation. Then V = (P - R) / U, and T = -U / R / L'.
#pragma once

#include "wide/patches.cuh"

__forceinline__ Patch load_patch(const float (*rows)[16]) {
  const Vector<float, 4> values[2] = {load<4>(&rows[2 * lane_g()][4 * lane_t()]),
                                      load<4>(&rows[2 * lane_g() + 1][4 * lane_t()])};
  return make_patch([&](int r, int c) { return values[r][c]; });
}

// The part left of the diagonal, with ones on it, and then each row times its scale.
__forceinline__ Halves lower_triangle(Patch patch, Vector<float, 2> scales) {
  const auto entry = [&](int r, int c) { return off_diagonal(r, c) < 0 ? patch(r, c) : off_diagonal(r, c) == 0; };
  return make_patch([&](int r, int c) { return scales[r] * entry(r, c); }).split();
}

// A block of the Gram matrix, of which each updater group has left a part.
__forceinline__ Patch load_gram(const Shared& shared, int row, int column) {
  Patch gram;
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const Vector<float, 4> one = shared.blocks[0][row][column].sums[i][lane_id()];
    const Vector<float, 4> other = shared.blocks[1][row][column].sums[i][lane_id()];
#pragma unroll
    for (int e = 0; e < 4; ++e) gram.sums[i][e] = one[e] + other[e];
  }
  return gram;
}

// Gauss-Jordan elimination of the diagonal blocks of the Gram matrix and of the top, by a half warp each. A lane has
// a column, which becomes one of the inverse once it has been the pivot's.
__forceinline__ void eliminate(Pivots& pivots, Patch gram, Patch top) {
  const int lane = thread_from_here() % 32, half = lane / 16, column = lane % 16;
#pragma unroll
  for (int r = 0; r < 2; ++r) {
    const int row = lane / 4 * 2 + r, first = lane % 4 * 4;
    store<4>(&pivots.columns[0][row][first], {gram(r, 0), gram(r, 1), gram(r, 2), gram(r, 3)});
    store<4>(&pivots.columns[1][row][first], {top(r, 0), top(r, 1), top(r, 2), top(r, 3)});
  }
  __syncwarp();
  Vector<float, 16> x;
#pragma unroll
  for (int i = 0; i < 16; ++i) x[i] = pivots.columns[half][i][column];
  __syncwarp();

  float own_inverse = 0;
#pragma unroll
  for (int j = 0; j < 16; ++j) {
    const float square = __shfl_sync(kFullWarp, x[j], j), alpha = __shfl_sync(kFullWarp, x[j], 16 + j);
    const float gram_entry = __shfl_sync(kFullWarp, x[j], column);
    if (column == j) store(pivots.columns[half][j], x);
    __syncwarp();
    const Vector<float, 16> pivot_column = load<16>(pivots.columns[half][j]);

    const float root = quick_inverse_root(square), signed_root = copysignf(root, alpha);
    const float pivot = fmaf(root, half ? copysignf(square, alpha) : 0, half ? alpha : square);
    const float inverse = quick_inverse(pivot);
    const float entry = fmaf(signed_root, half && column >= j ? gram_entry : 0, x[j]);
    const float factor = (column == j ? entry + 1 : entry) * inverse;
#pragma unroll
    for (int i = 1; i < 16; ++i) x[(j + i) % 16] -= pivot_column[(j + i) % 16] * factor;
    x[j] = -factor;
    if (half) pivots.rows[j][column] = entry;
    if (column == j) own_inverse = half ? inverse : -signed_root;
  }
  pivots.inverses[half][column] = own_inverse;
}

// Writes diagonal block b of R, and its part of tau. V will overwrite what this leaves below the diagonal.
__forceinline__ void write_diagonal(const Shared& shared, const PanelOutputs& out, int b) {
  const Pivots& pivots = shared.pivots[b % 2];
  const int lane = thread_from_here() % 32, first = 16 * b + lane % 4 * 4;
  const Vector<float, 4> unscale = load<4>(&shared.unscale[first]);
#pragma unroll
  for (int row = lane / 4, i = 0; i < 2; ++i, row += 8) {
    Vector<float, 4> r = load<4>(&pivots.columns[0][row][lane % 4 * 4]);
#pragma unroll
    for (int c = 0; c < 4; ++c) r[c] = r[c] * pivots.inverses[0][row] * unscale[c];
    store(&out.r[(16 * b + row) * kN + first], r);
  }
  if (lane < 16) out.tau[16 * b + lane] = -pivots.rows[lane][lane] * pivots.inverses[0][lane];
}

__forceinline__ void write_row_squares(float* squares, Patch p) {
#pragma unroll
  for (int r = 0; r < 2; ++r) {
    const float square = warp_reduce<4>(p(r, 0) * p(r, 0) + p(r, 1) * p(r, 1) + p(r, 2) * p(r, 2) + p(r, 3) * p(r, 3));
    if (lane_t() == 0) squares[2 * lane_g() + r] = square;
  }
}

// With X the inverse of U, an error E in the Gram matrix is one of X'EX in V'V. No column of that is longer than |E|
// times this: X's Frobenius norm times its longest column's.
__forceinline__ float measure_growth(const Shared& shared) {
  float2 squares = {0, 0};
#pragma unroll
  for (int w = 0; w < 4; ++w) {
    if (w > lane_id() / 8) continue;
    const auto part = load<2>(&shared.inverse_squares[w][2 * lane_id()]);
    squares.x += part[0], squares.y += part[1];
  }
  const float longest = __uint_as_float(__reduce_max_sync(kFullWarp, __float_as_uint(fmaxf(squares.x, squares.y))));
  return quick_root(warp_reduce(squares.x + squares.y) * longest);
}

// Crout's method in blocks of 16, a warp for each row of blocks. The three arrays end up with, left of the diagonal
// and from there on: R' and U / R; L and the inverse of U; U' and T. They start as two parts of P'P, and B'.
// It returns the growth of the Gram matrix's error.
__forceinline__ float solve_by_gram(Shared& shared, const PanelOutputs& out) {
  const int w = uniform(warp_in_group());
  auto& [first, second, third] = shared.blocks;
  Patch gram = load_gram(shared, w, w), top = joined(load_block<true>(third[w][w]));
#pragma unroll 1
  for (int b = 0; b < 4; ++b) {
    Pivots& pivots = shared.pivots[b % 2];
    Patch x = {}, y = {}, z = {};
    if (w == b) {
      HONE_PHASE("solver eliminate");
      eliminate(pivots, gram, top);
      __syncwarp();
      barrier_arrive(kSolversMeet, kSolvers);
      gram = top = {};
      Patch u = load_patch(pivots.rows);
      x = make_patch([&](int r, int c) { return off_diagonal(r, c) >= 0 ? u(r, c) : 0; });
      y = make_patch([&](int r, int c) { return off_diagonal(r, c) == 0; });
    } else {
      HONE_PHASE("solver sums");
#pragma unroll 1
      for (int k = w < b ? w : 0; k < b; ++k) {
        add_product(x, load_block(first[w][k]), load_block(first[b][k]));
        add_product(y, load_block(second[w][k]), load_block(third[b][k]));
        add_product(z, load_block(third[w][k]), load_block(second[b][k]));
      }
      const Patch across = joined(load_block<true>(third[b][w]));
      if (w < b) {
        x = minus(across, x), y = minus({}, y), z = minus({}, z);
      } else {
        x = minus(load_gram(shared, w, b), x), y = minus(across, y), z = minus(joined(load_block(third[w][b])), z);
      }
    }
    Halves x_halves = x.split(), y_halves = y.split();
    HONE_PHASE("solver wait");
    if (w != b) barrier_sync(kSolversMeet, kSolvers);

    HONE_PHASE("solver divide");
    x = times_transposed(x_halves,
                         lower_triangle(load_patch(pivots.columns[0]), load<2>(&pivots.inverses[0][2 * lane_g()])));
    y = times_transposed(y_halves,
                         lower_triangle(load_patch(pivots.columns[1]), load<2>(&pivots.inverses[1][2 * lane_g()])));
    z = times_transposed(minus(z, x).split(), lower_triangle(load_patch(pivots.rows), {1, 1}));
    x_halves = x.split(), y_halves = y.split();
    const Halves z_halves = z.split();
    store_block(first[w][b], x_halves);
    store_block(second[w][b], y_halves);
    store_block(third[w][b], z_halves);
    if (w > b) {
      gram = minus(gram, times_transposed(x_halves, x_halves));
      top = minus(top, times_transposed(y_halves, z_halves));
      const int column = 16 * w + 2 * lane_g();
      const auto unscale = load<2>(&shared.unscale[column]);
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        store_pair_once(&out.r[(16 * b + 4 * lane_t() + c) * kN + column], x(0, c) * unscale[0], x(1, c) * unscale[1]);
      }
    } else {
      HONE_PHASE("solver write");
      __syncwarp();
      const Halves inverse = load_block<true>(second[w][b]);
      store_block(shared.inverse[1], shared.inverse[0], b, w, inverse);
      write_row_squares(&shared.inverse_squares[w][16 * b], joined(inverse));
      if (w == 0) write_diagonal(shared, out, b);
    }
    __syncwarp();
    if (w == b + 1) {  // the next to eliminate needs nothing from the others
      barrier_arrive(kSolversStored + b, kSolvers);
    } else {
      barrier_sync(kSolversStored + b, kSolvers);
    }
  }
  return measure_growth(shared);
}
