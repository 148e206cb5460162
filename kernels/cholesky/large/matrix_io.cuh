// Reading A and writing L, with their scaling and their edges.
#pragma once

#include <hone/math.cuh>

#include "large/layout.cuh"

namespace large {

// The power of two that takes the norm of a row of L into [2^13, 2^14), where FP16 has room for both halves.
inline float scale_for(float diagonal) {
  const int biased = __float_as_int(diagonal) >> 23 & 255;
  return __int_as_float((127 + 13 + 64 - (biased + 1) / 2) << 23);
}

// Beyond the edges it repeats entries. Like those above the diagonal, they never reach an entry that counts.
__forceinline__ void read_tile(Sums& sums, const Work& work, const Task& task, int column, int worker) {
  const int first = column * kTile + lane() % 4 * 2, last = work.n - 1;
  const int top = task.row * kTile + worker * kPanel + lane() / 4;
  const float* rows[2] = {work.a + work.offset(task.matrix, min(top, last)),
                          work.a + work.offset(task.matrix, min(top + 8, last))};
  if (work.n % 2 == 0 && (column + 1) * kTile <= work.n) {
#pragma unroll
    for (int i = 0; i < kTile / 2; i += 2) {
      const auto pair = load<2>(rows[i / 2 % 2] + first + i / 4 * 8);
      sums[i] = pair[0], sums[i + 1] = pair[1];
    }
  } else {
#pragma unroll
    for (int i = 0; i < kTile / 2; ++i) sums[i] = rows[i / 2 % 2][min(first + i / 4 * 8 + i % 2, last)];
  }
}

__forceinline__ void scale_tile(Sums& sums, const Work& work, const Task& task, int column, int worker) {
  const float* of_rows = work.scales_of(task.matrix, task.row) + worker * kPanel + lane() / 4;
  const float* of_columns = work.scales_of(task.matrix, column) + lane() % 4 * 2;
  const float of_row[2] = {of_rows[0], of_rows[8]};
#pragma unroll
  for (int i = 0; i < kTile / 2; i += 4) {
    const auto pair = load<2>(of_columns + 2 * i);
#pragma unroll
    for (int j = 0; j < 4; ++j) sums[i + j] = sums[i + j] * of_row[j / 2] * pair[j % 2];
  }
}

// By a warp.
__forceinline__ void prefetch_tiles(const Work& work, const Task& task) {
#ifndef HONE_EMULATOR
  const int lines = task.width * kTile / 32;
  for (int i = lane(); i < kTile * lines; i += 32) {
    const int row = task.row * kTile + i / lines, column = task.column * kTile + i % lines * 32;
    if (row >= work.n || column > row) continue;
    asm volatile("prefetch.global.L2 [%0];" ::"l"(work.a + work.offset(task.matrix, row) + column));
  }
#endif
}

__forceinline__ float make_finite(float x) { return fminf(fmaxf(x, -FLT_MAX), FLT_MAX); }

// Writes a worker's blocks of L that lie left of the diagonal.
struct BlockWriter {
  float* start;
  float unscale[2];
  int rows_left, n;

  __forceinline__ BlockWriter(const Work& work, const Task& task, int column, int worker) : n(work.n) {
    const int top = task.row * kTile + worker * kPanel + lane() / 4;
    start = work.l + work.offset(task.matrix, top) + column * kTile + lane() % 4 * 2, rows_left = n - top;
    for (int i = 0; i < 2; ++i) unscale[i] = normalizer(work.scales_of(task.matrix, 0)[top + 8 * i]).scale;
  }

  __forceinline__ void write(const BlockSums& block, int panel) const {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (8 * i >= rows_left) continue;
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Vector<float, 2> pair = {make_finite(block[half][2 * i] * unscale[i]),
                                       make_finite(block[half][2 * i + 1] * unscale[i])};
        store(start + 8 * i * n + panel * kPanel + 8 * half, pair, 2, n % 2 == 0);
      }
    }
  }
};

// A warp clears the mirror image of a task's tiles, but for the blocks of 16 x 16 on the diagonal.
__forceinline__ void write_zeros_above(const Work& work, const Task& task) {
  const int first = task.column * kTile, end = min(first + task.width * kTile, work.n);
  const int column = task.row * kTile + 4 * lane();
  float* to = work.l + work.offset(task.matrix, first) + column;
  const int rows = min(end, column / kPanel * kPanel) - first;
  if (work.n % 4 == 0) {
    for (int row = 0; row < rows && column < work.n; ++row, to += work.n) store_once(to, Vector<float, 4>{});
  } else {
    for (int row = 0; row < rows; ++row, to += work.n) store(to, Vector<float, 4>{}, work.n - column, false);
  }
}

}  // namespace large
