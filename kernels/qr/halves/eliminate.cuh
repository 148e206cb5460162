// The two eliminations of a panel: Cholesky's of its Gram matrix, and a strip behind it LU of its top tile plus R with
// signs. Each has a warpgroup, which keeps its square in tensor-core sums.
#pragma once

#include <hone/approximate.cuh>
#include <hone/mma.cuh>

#include "halves/ring.cuh"

constexpr int kStrip = 8;                    // rows that are eliminated together
constexpr float kPivotNoisePerTile = 6e-6f;  // a squared pivot under this share of its column's square is noise
constexpr float kLeastSquaredPivot = 0x1p-18f;

// An 8 x 8 block in one warp: lane 4g + t has columns 2t and 2t + 1 of row g.
struct Block {
  Vector<float, 2> x;
  unsigned lane;

  // The diagonal block, from the leftmost sums of the warp that has its rows.
  static __forceinline__ Block on_diagonal(const float (&sums)[32], unsigned first, unsigned lane) {
    return {{first % 16 ? sums[2] : sums[0], first % 16 ? sums[3] : sums[1]}, lane};
  }
  __forceinline__ int row() const { return lane / 4; }
  __forceinline__ int column(int e) const { return lane % 4 * 2 + e; }

  __forceinline__ float pivot(int j) const { return __shfl_sync(kFullWarp, x[j % 2], 4 * j + j / 2); }
  __forceinline__ float in_row(int j, int e) const { return __shfl_sync(kFullWarp, x[e], j * 4 + lane % 4); }
  __forceinline__ float in_column(int j) const { return __shfl_sync(kFullWarp, x[j % 2], j / 2, 4); }
};

// The inverse of a Gram block's lower Cholesky factor. A row whose pivot is noise becomes zero.
__forceinline__ Block invert_cholesky(Block block, const float (&least)[kStrip]) {
  float own_pivot = INFINITY;
#pragma unroll
  for (int j = 0; j < kStrip; ++j) {
    const float pivot = block.pivot(j), weight = block.in_column(j);
    const float row[2] = {block.in_row(j, 0), block.in_row(j, 1)};
    const float inverse = quick_inverse(pivot);
    const float multiplier = block.row() > j && pivot > least[j] ? weight * inverse : 0;
    if (block.row() == j && pivot > least[j]) own_pivot = pivot;
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      const bool eliminated = e == j % 2 && block.column(e) == j;
      block.x[e] = fmaf(-multiplier, eliminated ? 1 : row[e], eliminated ? block.row() == j : block.x[e]);
    }
  }
  const float inverse_norm = quick_inverse_root(own_pivot);
  return {{block.x[0] * inverse_norm, block.x[1] * inverse_norm}, block.lane};
}

// Gauss-Jordan steps on a diagonal block of the top tile, to which R's rows are added with their signs. Returns its
// inverse, and leaves L below the diagonal of shared.top and U^-1 from it on, each column times its pivot. Where R's
// row is zero, the reflector only flips that row's sign.
__forceinline__ Block invert_lu(Shared& shared, Block block, unsigned first) {
  Vector<float, kStrip> r[2];
  float norms[kStrip], own_inverse = 0;
#pragma unroll
  for (int e = 0; e < 2; ++e) r[e] = load<kStrip>(&shared.gram[first + block.column(e)][first]);
#pragma unroll
  for (int j = 0; j < kStrip; ++j) norms[j] = shared.gram[first + j][first + j];
  Vector<float, 2> factors = {};
#pragma unroll
  for (int j = 0; j < kStrip; ++j) {
    const float alpha = block.pivot(j), weight = block.in_column(j);
    const float row[2] = {block.in_row(j, 0), block.in_row(j, 1)};
    const float size = quick_inverse(fabsf(alpha) + (norms[j] > 0 ? norms[j] : INFINITY));
    const float sign = copysignf(1, alpha);
    const bool on_row = block.row() == j;
    if (on_row) own_inverse = sign * size;
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      const bool eliminated = e == j % 2 && block.column(e) == j;
      const float u = eliminated ? sign : fmaf(sign, row[e], block.column(e) > j ? r[e][j] : 0);
      block.x[e] = fmaf(on_row ? u : -weight * u, size, eliminated || on_row ? 0 : block.x[e]);
      if (eliminated) factors[e] = on_row ? 1 : block.row() > j ? weight : -weight;
    }
  }
  store(&shared.top[first + block.row()][first + block.column(0)], factors);
  if (block.lane % 4 == 0) shared.top[first + block.row()][kWidth] = own_inverse;
  return block;
}

// 16 x 8 sums as a left operand of 21 bits. The product's depths t and t + 4 stand for columns 2t and 2t + 1.
struct LeftOperand {
  float high[4], rest[4];

  static __forceinline__ float dropped(float x) { return x - __uint_as_float(__float_as_uint(x) & 0xffffe000); }

  __forceinline__ LeftOperand(const float* sums, float sign) {
#pragma unroll
    for (int i = 0; i < 4; ++i) high[i] = sign * sums[i % 2 * 2 + i / 2], rest[i] = dropped(high[i]);
  }
  // The right operand's entries are those in rows 2t and 2t + 1 of column g.
  __forceinline__ void add_product(float (&d)[4], Vector<float, 2> b) const {
    mma_tf32(d, high, b.values);
    mma_tf32(d, rest, b.values);
    mma_tf32(d, high, {dropped(b[0]), dropped(b[1])});
  }
};

// Adds a times a strip to the sums right of the strip's diagonal block, and moves them left by a block.
template <typename StripColumn>
__forceinline__ void update_and_shift(float (&sums)[32], const LeftOperand& a, unsigned first, StripColumn strip) {
  const auto update = [&](int i) {
    float d[4] = {sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]};
    a.add_product(d, strip(min(first + kStrip * i, unsigned{kWidth - kStrip})));
#pragma unroll
    for (int e = 0; e < 4; ++e) sums[4 * i - 4 + e] = d[e];
  };
  if (first < kWidth / 2) {
#pragma unroll
    for (int i = 1; i < 8; ++i) update(i);
  } else {
#pragma unroll
    for (int i = 1; i < 4; ++i) update(i);
  }
}

// Blocks above the diagonal of shared.gram are free, and pass the inverses of diagonal blocks between warps.
__forceinline__ float* spare_block(Shared& shared, unsigned which, unsigned row) {
  return &shared.gram[row][kStrip * (1 + which)];
}

// By the first warpgroup, which has the Gram matrix in `sums`. Leaves R' in shared.gram, a strip at a time.
__forceinline__ void factor_gram(Shared& shared, float (&sums)[32], int tiles) {
  const unsigned warp = warp_index(), lane = thread_index() % 32, g = lane / 4, pair = lane % 4 * 2;
  __syncwarp();
#pragma unroll 1
  for (unsigned first = 0; first < kWidth; first += kStrip) {
    if (warp == first / 16) {
      float least[kStrip];
#pragma unroll
      for (int j = 0; j < kStrip; ++j) {
        least[j] = fmaxf(kLeastSquaredPivot, kPivotNoisePerTile * tiles * shared.gram[first + j][first + j]);
      }
      store(spare_block(shared, 0, g) + pair, invert_cholesky(Block::on_diagonal(sums, first, lane), least).x);
    }
    const LeftOperand left(sums, 1);
    barrier_sync(kOwnGroup, 128);
    float r[4] = {};
    left.add_product(r, load<2>(spare_block(shared, 0, g) + pair));
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const unsigned row = 16 * warp + 8 * half;
      if (row >= first) store<2>(&shared.gram[row + g][first + pair], {r[2 * half], r[2 * half + 1]});
    }
    barrier_sync(kOwnGroup, 128);
    if (warp == 0 && lane == 0) shared.strip_of_r[first / kStrip].arrive();
    if (16 * warp + 8 <= first) continue;
    update_and_shift(sums, LeftOperand(r, -1), first,
                     [&](unsigned column) { return load<2>(&shared.gram[column + g][first + pair]); });
  }
}

// By the second warpgroup, which has the top tile in `sums`, and follows the first. Leaves L and U^-1 in shared.top.
__forceinline__ void factor_top(Shared& shared, float (&sums)[32], int phase) {
  const unsigned warp = warp_index() % 4, lane = thread_index() % 32, g = lane / 4, pair = lane % 4 * 2;
#pragma unroll 1
  for (unsigned first = 0; first < kWidth; first += kStrip) {
    const unsigned spare = 1 + first / kStrip % 2;
    if (warp == first / 16) {
      const Block diagonal = Block::on_diagonal(sums, first, lane);
      // Hands over the strip, and puts rows of the identity in its place, so that the update makes those of U^-1.
      const auto hand_over = [&](int offset) {
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          float &left = sums[4 * i + offset], &right = sums[4 * i + offset + 1];
          if (i > 0 && first + kStrip * i < kWidth)
            store<2>(&shared.top[first + g][first + kStrip * i + pair], {left, right});
          left = i == 0 && g == pair, right = i == 0 && g == pair + 1;
        }
      };
      first % 16 ? hand_over(2) : hand_over(0);
      shared.strip_of_r[first / kStrip].wait(phase);
      store(spare_block(shared, spare, g) + pair, invert_lu(shared, diagonal, first).x);
    }
    const LeftOperand left(sums, 1);
    barrier_sync(kOwnGroup + 1, 128);
    const float *even = shared.top[first + pair], *odd = shared.top[first + pair + 1];
    float multipliers[4] = {}, done[4] = {};
    left.add_product(multipliers, {spare_block(shared, spare, pair)[g], spare_block(shared, spare, pair + 1)[g]});
    left.add_product(done, {pair <= g ? even[first + g] : 0, pair < g ? odd[first + g] : 0});
    const float signs[2] = {copysignf(1, even[kWidth]), copysignf(1, odd[kWidth])};
    update_and_shift(sums, LeftOperand(multipliers, -1), first, [&](unsigned block) {
      const unsigned column = block + g;
      const auto r = load<2>(&shared.gram[column][first + pair]);
      return Vector<float, 2>{fmaf(signs[0], r[0], even[column]), fmaf(signs[1], r[1], odd[column])};
    });
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const unsigned row = 16 * warp + 8 * half;
      if (row != first) store<2>(&shared.top[row + g][first + pair], {done[2 * half], done[2 * half + 1]});
    }
  }
}
