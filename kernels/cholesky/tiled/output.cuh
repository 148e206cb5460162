// Writes to L. With kAligned, n is a multiple of 4.
#pragma once

#include <hone/opaque.cuh>

#include "tiled/layout.cuh"

namespace tiled {

// The inverse of a power of two.
__forceinline__ float inverse_scale(float scale) { return __int_as_float((254 << 23) - __float_as_int(scale)); }

// x if it is finite, and else something that is.
__forceinline__ float made_finite(float x) {
#ifdef HONE_EMULATOR
  return fminf(fmaxf(x, -FLT_MAX), FLT_MAX);
#else
  asm("min.xorsign.abs.f32 %0, %0, %1;" : "+f"(x) : "f"(FLT_MAX));
  return x;
#endif
}

// Unscales four neighbours, and writes the first `valid`.
template <bool kAligned>
__forceinline__ void write_four(float* to, Vector<float, 4> values, float unscale, int valid) {
#pragma unroll
  for (int q = 0; q < 4; ++q) values[q] = made_finite(values[q] * unscale);
  if constexpr (kAligned) {
    if (valid > 0) store_once(to, values);
  } else {
    store(to, values, valid, false);
  }
}

// Where a lane's entries of a strip go.
template <bool kAligned>
struct StripOutput {
  float* rows[2];
  float unscales[2];
  bool inside[2];

  __forceinline__ StripOutput(const Problem& problem, const Task& task, const Job& job, int worker) {
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const int within = worker * kPanel + Square::row(h), row = task.row * kTile + within;
      rows[h] = held_global(problem.l + problem.offset(task.matrix, row, task.column * kTile + Square::column()));
      unscales[h] = inverse_scale(job.row_scales[within]);
      inside[h] = row < problem.n;
    }
  }

  // For a square below the diagonal, where a row that exists has all its columns.
  __forceinline__ void write(const Square& x, int panel) const {
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const Vector<float, 4> values{x.at(h, 0), x.at(h, 1), x.at(h, 2), x.at(h, 3)};
      write_four<kAligned>(rows[h] + panel * kPanel, values, unscales[h], inside[h] ? 4 : 0);
    }
  }
};

// A warp clears some rows from the column `left` to the end of its tile, as far as they exist.
template <bool kAligned>
__forceinline__ void write_zeros(const Problem& problem, int matrix, int top, int rows, int left) {
  const int width = min(kTile - left % kTile, problem.n - left);
  float* to = problem.l + problem.offset(matrix, top, left);
#pragma unroll 4
  for (int row = min(rows, problem.n - top); row > 0; --row, to += problem.n) {
    if constexpr (kAligned) {
      if (4 * lane() < width) store_once(to + 4 * lane(), Vector<float, 4>{});
    } else {
#pragma unroll
      for (int first = 0; first < kTile; first += 32) {
        if (first + lane() < width) to[first + lane()] = 0;
      }
    }
  }
}

}  // namespace tiled
