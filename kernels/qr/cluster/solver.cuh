// The serial core of a panel P with top square B. One warp does it, with a column in each lane.
#pragma once

#include <hone/approximate.cuh>

#include "cluster/blocks.cuh"

using Line = Vector<float, kWidth>;

// R, and L U = B - R.
struct alignas(16) Factors {
  float pivots[kWidth][2][20];  // column j of B and of P'P as it becomes a pivot's, with its rows rotated
  float heads[2][64];           // the next two rows of each column. Steps alternate
  float r[kWidth][kWidth];
  float taus[kWidth], shrinks[kWidth], leans[kWidth];
};

// What the elimination leaves in the lane of a column, beside its entries.
struct Pivot {
  float shrink = 0;  // the entries are yet to be multiplied by this
  float lean = 0;    // the multiple of the column on its left that an odd column lost after it was recorded
};

// Inverts B - R in lanes 0 to 15, and R in the others, by operations on columns. A lane has a column, whose rows rotate
// so that the pivots' come first. A step takes two pivots, whose 2 x 2 squares every lane factors for itself.
template <int kUnroll>
__forceinline__ Pivot eliminate(Line& line, Factors& memory, int pivots) {
  const int own = lane() % kWidth, half = lane() / kWidth;
  Pivot result;
  Vector<float, 4> b, g;      // the squares of B and of P'P
  Vector<float, 2> products;  // of the pivots' columns of P with this lane's
  const auto share_heads = [&](int j) {
    float* heads = memory.heads[j / 2 % 2];
    store<2>(heads + 2 * lane(), {line[0], line[1]});
    __syncwarp();
    g = load<4>(heads + 2 * (kWidth + j % kWidth)), b = load<4>(heads + 2 * (j % kWidth));
    products = load<2>(heads + 2 * (kWidth + own));
  };
  const auto step = [&](int j) {
    const int after = own - j;
    const float is_first = after == 0, is_second = after == 1;
    const float minor = fmaf(g[0], g[3], -g[1] * g[1]);
    const float root0 = quick_inverse_root(g[0]), minor_root = quick_inverse_root(minor);
    if (own / 2 == j / 2) store(memory.pivots[own][half], line);
    __syncwarp();
    const Line first = load<kWidth>(memory.pivots[j][half]), second = load<kWidth>(memory.pivots[j + 1][half]);

    // The squares. The second pivot of U is taken times the first, so that the two divisions overlap.
    const float sign0 = copysignf(1, b[0]);
    const float u00 = fmaf(sign0 * g[0], root0, b[0]), u01 = fmaf(sign0 * g[1], root0, b[2]);
    const float root1 = g[0] * root0 * minor_root, r11 = minor * minor_root * root0;
    const float cross = fmaf(b[3], u00, -b[1] * u01), both = fmaf(copysignf(r11, cross), fabsf(u00), cross);
    const float inverse0 = quick_inverse(u00), inverse1 = u00 * quick_inverse(both);
    const float sign1 = copysignf(1, cross) * sign0, slope = g[1] * root0 * root0;

    // This lane's entries of the two rows of -R, and the multiples of the two columns that it loses.
    const float r0 = (after >= 0 ? products[0] : 0) * (sign0 * root0);
    const float r1 = fmaf(-slope, products[0], products[1]) * (after >= 1) * (sign1 * root1);
    const float factor0 = half ? sign0 * root0 : inverse0, factor1 = half ? sign1 * root1 : inverse1;
    const float of_top = !half;
    const float early = fmaf(line[0], of_top, r0) * (after != 0) * factor0;
    const float of_second = fmaf(fmaf(-early, b[1], line[1]), of_top, r1) * (after != 1) * factor1;
    const float of_first = fmaf(-of_second, half ? slope : u01 * inverse0, early);
    const auto update = [&](int i) { line[i - 2] = fmaf(-of_first, first[i], fmaf(-of_second, second[i], line[i])); };

    update(2), update(3);
    share_heads(j + 2);
#pragma unroll
    for (int i = 4; i < kWidth; ++i) update(i);
    line[kWidth - 2] = is_first - of_first, line[kWidth - 1] = is_second - of_second;

    memory.r[j + half][own] = half ? -r1 : -r0;
    result.shrink = fmaf(is_first, factor0, fmaf(is_second, factor1, result.shrink));
    result.lean = fmaf(is_second, early, result.lean);
  };

  share_heads(0);
#pragma unroll 1
  for (int j = 0; j < pivots; j += 2 * kUnroll) {
#pragma unroll
    for (int i = 0; i < kUnroll; ++i) step(j + 2 * i);
  }
  if (half) result.shrink = -result.shrink;
  return result;
}

// Plain Householder for the last square, with a column in each lane. Rows move up as they are finished, and kRows of
// them are left at pivot `first`.
template <int kRows>
__forceinline__ void reflect_columns(Line& line, Factors& memory, int first, int end) {
#pragma unroll 1
  for (int j = first; j < end; ++j) {
    Vector<float, kRows> rest;
    float squares[4] = {1e-37f}, products[4] = {};
#pragma unroll
    for (int i = 0; i < kRows; ++i) rest[i] = line[i], squares[i % 4] = fmaf(line[i], line[i], squares[i % 4]);
    if (lane() == j) store(memory.pivots[j][0], rest);
    __syncwarp();
    const Vector<float, kRows> column = load<kRows>(memory.pivots[j][0]);
    const float total = __shfl_sync(kFullWarp, (squares[0] + squares[1]) + (squares[2] + squares[3]), j);
#pragma unroll
    for (int i = 0; i < kRows; ++i) products[i % 4] = fmaf(column[i], line[i], products[i % 4]);
    const float product = (products[0] + products[1]) + (products[2] + products[3]);
    const bool spent = total < 1e-30f;
    const float root = copysignf(quick_inverse_root(total), column[0]), u = fmaf(total, root, column[0]);
    const float inverse = quick_inverse(u), r = spent ? line[0] : -product * root, multiple = (line[0] - r) * inverse;
#pragma unroll
    for (int i = 1; i < kRows; ++i) line[i - 1] = fmaf(-multiple, column[i], line[i]);
    line[kRows - 1] = 0;
    memory.r[j][lane() % kWidth] = r;
    memory.shrinks[j] = inverse * !spent, memory.taus[j] = u * root * !spent;
  }
}
