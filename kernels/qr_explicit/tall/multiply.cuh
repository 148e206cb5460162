// X W S in FP64 on tensor cores, rounded once to FP32. W is upper triangular.
//
// A warp has 16 rows and a span of four tiles of columns, and fetches its own rows. Spans are counted from the right,
// so the one that may be short is the one that has the least to sum. A step takes 32 columns of X. If one span is all,
// W stays in shared memory and the warps run free; otherwise it streams through.
#pragma once

#include <hone/bulk.cuh>
#include <hone/mma.cuh>

#include "tall/copies.cuh"
#include "tall/layout.cuh"

namespace tall {

constexpr int kMultiplyWarps = 8, kWarpRows = 16, kBlockRows = kMultiplyWarps * kWarpRows;
constexpr int kSpan = 4, kMultiplyStages = kSpan, kRowPitch = kSide + 4;

struct MultiplyShared {
  double weights[kMultiplyStages][kSpan][kTileSize];
  float rows[kMultiplyWarps][kMultiplyStages][kWarpRows * kRowPitch];
  Barrier full[kMultiplyStages], empty[kMultiplyStages];  // of the weights
};

// A block's steps, in order. The grid is groups of spans x shares of the rows x matrices.
struct Cursor {
  int row;       // the block's first
  int span_end;  // in tiles
  int depth;     // the tile of columns of X

  static int last_span_end(int tiles) { return tiles - kSpan * blockIdx.x; }

  __forceinline__ void advance(int tiles) {
    if (++depth < span_end) return;
    depth = 0, span_end -= kSpan * gridDim.x;
    if (span_end <= 0) span_end = last_span_end(tiles), row += kBlockRows;
  }
};

// A fixed number for each place, spread evenly from -1 to 1.
inline double noise_at(int row, int column) {
  uint32_t bits = (static_cast<uint32_t>(row) * (kMostTiles * kSide) + column + 1) * 0x9e3779b1u;
  bits = (bits ^ bits >> 16) * 0x85ebca6bu;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
  return static_cast<int32_t>(bits ^ bits >> 16) * 0x1p-31;
}

// Conversions that leave the FP64 unit to the products. They need only integers, because their doubles are 2^-896
// times the floats, subnormal ones too.
inline double widen_shrunk(float x) {
  return __hiloint2double(__float_as_int(x) >> 3 & 0x8fffffff, __float_as_uint(x) << 29);
}

inline float narrow_shrunk(double x) {
  const uint64_t rounded = static_cast<uint64_t>(__double_as_longlong(x)) + (1 << 28);
  return __uint_as_float(static_cast<uint32_t>(rounded >> 29) | (__double2hiint(x) & 0x80000000));
}

// A lane's entries of 16 x 32: [block of 8 columns][the column's parity][the row's parity].
using RowOperand = double[4][2][2];

template <bool kTriangular>
__forceinline__ void multiply_tile(double (&sums)[4][4], const RowOperand& x, const double* weights) {
#pragma unroll
  for (int depth = 0; depth < 4; ++depth) {
    const int first = kTriangular ? depth : 0;
    Vector<double, 2> w[4];
#pragma unroll
    for (int i = first; i < 4; ++i) w[i] = load<2>(weights + block_start(i, depth));
#pragma unroll
    for (int odd = 0; odd < 2; ++odd) {
#pragma unroll
      for (int i = first; i < 4; ++i) mma_f64(sums[i], x[depth][odd][0], x[depth][odd][1], w[i][odd]);
    }
  }
}

struct Result {
  float* matrix;
  int m, n, triangle;

  // Writes a warp's 16 x 32. A lane has squares of 2 x 2, which lie in two lines of memory.
  template <bool kByColumns>
  __forceinline__ void write(float (&entries)[4][4], int top, int left, unsigned flipped) const {
    const int lane = threadIdx.x % 32, row = top + lane / 4 * 2, column = left + lane % 4 * 2;
    const int64_t down = kByColumns ? 1 : n, across = kByColumns ? m : 1, line = kByColumns ? m : n;
    float* corner = matrix + row * down + column * across;
    flipped >>= lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      if (flipped >> (i / 4 * 8 + i % 2) & 1) entries[i / 4][i % 4] *= -1;
    }
    if (top < triangle) {
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const int y = row + i / 2 % 2;
        if (y < triangle) entries[i / 4][i % 4] = y == column + i / 4 * 8 + i % 2;
      }
    }
    if (top + kWarpRows <= m && left + kSide <= n && line % 2 == 0) {
#pragma unroll
      for (int i = 0; i < 4; ++i, corner += 8 * across) {
        store<2>(corner, {entries[i][0], entries[i][kByColumns ? 2 : 1]});
        store<2>(corner + line, {entries[i][kByColumns ? 1 : 2], entries[i][3]});
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < 4; ++i, corner += 8 * across) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        if (row + j / 2 < m && column + 8 * i + j % 2 < n) corner[j / 2 * down + j % 2 * across] = entries[i][j];
      }
    }
  }
};

// If kRough, it turns hard matrices with their noise into `rough`. Otherwise it forms Q, from A or from `rough`.
template <bool kRough>
__global__ void __launch_bounds__(32 * kMultiplyWarps, 1)
    multiply(const float* a, const float* rough, const double* tables, const double* noise, float* out,
             const Record* records, int m, int n, int share_rows) {
  MultiplyShared& shared = *dynamic_shared<MultiplyShared>();
  let_next_step_start();
  if (threadIdx.x < kMultiplyStages) shared.full[threadIdx.x].init(1), shared.empty[threadIdx.x].init(kMultiplyWarps);
  show_to_async_units();
  __syncthreads();
  wait_for_previous_step();
  const int64_t matrix = blockIdx.z;
  const Record& record = records[matrix];
  if (kRough && !record.is_hard()) return;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32, tiles = tiles_across(n);
  const int first_row = blockIdx.y * share_rows, end_row = first_row + min(share_rows, m - first_row);
  const float* from = (!kRough && record.is_hard() ? rough : a) + matrix * m * n;
  const unsigned all_flipped = kRough || lane >= tiles ? 0 : record.flipped[lane];
  const Result result{out + matrix * m * n, m, n, record.triangular_columns()};
  tables += matrix * tables_size(tiles), noise += matrix * tiles * kSide;

  const bool streams = tiles > kSpan;
  const auto fetch = [&](const Cursor& at, unsigned step) {
    const int stage = step % kMultiplyStages, top = at.row + warp * kWarpRows, left = at.depth * kSide;
    const float* corner = from + int64_t{top} * n + left;
    const Window window{0, end_row - top, n - left};
    if (n % 4 == 0) {
      copy_patch<kWarpRows, kSide, kRowPitch, 32, true>(shared.rows[warp][stage], corner, n, window);
    } else {
      copy_patch<kWarpRows, kSide, kRowPitch, 32, false>(shared.rows[warp][stage], corner, n, window);
    }
    if (warp > 0 || !(streams || at.row == first_row)) return;
    if (step >= kMultiplyStages) shared.empty[stage].wait(step / kMultiplyStages - 1);
    if (lane > 0) return;
    const int first = max(at.depth, at.span_end - kSpan), count = at.span_end - first;
    shared.full[stage].expect(count * kTileSize * sizeof(double));
    load_bulk(shared.weights[stage][kSpan - count], tables + weights_start(tiles, at.depth, first),
              count * kTileSize * sizeof(double), shared.full[stage]);
  };

  double sums[kSpan][4][4] = {};
  Cursor at{first_row, Cursor::last_span_end(tiles), 0}, ahead = at;
  show_to_bulk_loads();
#pragma unroll 1
  for (int step = 1 - kMultiplyStages; at.row < end_row; ++step) {
    HONE_PHASE("fetch");
    if (ahead.row < end_row) fetch(ahead, step + kMultiplyStages - 1), ahead.advance(tiles);
    commit_copies();
    if (step < 0) continue;

    HONE_PHASE("wait");
    const int stage = step % kMultiplyStages, top = at.row + warp * kWarpRows;
    shared.full[streams ? stage : at.depth].wait(streams ? step / kMultiplyStages : 0);
    wait_for_copies<kMultiplyStages - 1>();
    __syncwarp();

    HONE_PHASE("multiply");
    RowOperand x;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int row = lane / 4 * 2 + i % 2, column = i / 2 * 8 + lane % 4 * 2;
      const auto two = load<2>(shared.rows[warp][stage] + row * kRowPitch + column);
#pragma unroll
      for (int odd = 0; odd < 2; ++odd) {
        const int place = at.depth * kSide + column + odd;
        x[i / 2][odd][i % 2] = kRough ? two[odd] + noise[place] * noise_at(top + row, place) : widen_shrunk(two[odd]);
      }
    }
    const double* weights = shared.weights[streams ? stage : at.depth][0] + 2 * lane;
    const int diagonal = at.depth - at.span_end + kSpan;
    float finished[4][4] = {};
#pragma unroll
    for (int tile = 0; tile < kSpan; ++tile) {
      if (tile == diagonal) {
        multiply_tile<true>(sums[tile], x, weights + tile * kTileSize);
#pragma unroll
        for (int i = 0; i < 16; ++i) {
          double& sum = sums[tile][i / 4][i % 4];
          finished[i / 4][i % 4] = kRough ? static_cast<float>(sum) : narrow_shrunk(sum), sum = 0;
        }
      }
    }
    const unsigned flipped = __shfl_sync(kFullWarp, all_flipped, at.depth);
    if (diagonal >= 0) result.write<!kRough>(finished, top, at.depth * kSide, flipped);
#pragma unroll
    for (int tile = 0; tile < kSpan; ++tile) {
      if (tile > diagonal) multiply_tile<false>(sums[tile], x, weights + tile * kTileSize);
    }
    __syncwarp();
    if (streams && lane == 0) shared.empty[stage].arrive();
    at.advance(tiles);
  }
}

}  // namespace tall
