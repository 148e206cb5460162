// Counts the first columns of each matrix that are zero below the diagonal, and clears the records.
//
// LAPACK leaves t such columns alone: Q starts with the identity of t rows, and R with the first t rows of A. The
// other kernels therefore factor only what lies below and right of them.
#pragma once

#include "tall/layout.cuh"

namespace tall {

constexpr int kSurveyThreads = 512;

// The grid is the matrices times up to 32 shares of each.
__global__ void __launch_bounds__(kSurveyThreads) survey(const float* a, Record* records, Queue* queue, int m, int n) {
  let_next_step_start();
  const int thread = threadIdx.x, share = blockIdx.y, shares = gridDim.y;
  const int64_t size = int64_t{m} * n;
  Record& record = records[blockIdx.x];
  a += blockIdx.x * size;
  if (share == 0) {
    if (thread < kTables * kMostTiles) record.progress[thread / kMostTiles][thread % kMostTiles] = 0;
    if (thread == 0) record.strain = 0;
    if (thread == 0 && blockIdx.x == 0) *queue = {};
  }

  int columns = 0;
  if (__all_sync(kFullWarp, a[min(1 + thread % 32, m - 1) * n] == 0)) {  // seldom
    constexpr int kAtOnce = 8;
    const int64_t stride = int64_t{shares} * kSurveyThreads;
    columns = n;
    for (int64_t first = share * kSurveyThreads + thread; first < size; first += kAtOnce * stride) {
      float entries[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) entries[i] = first + i * stride < size ? a[first + i * stride] : 0;
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (entries[i] == 0) continue;
        const int64_t row = (first + i * stride) / n, column = first + i * stride - row * n;
        if (row > column) columns = min(columns, static_cast<int>(column));
      }
    }
    columns = -block_reduce(-columns, Max());
  }
  if (thread < 32 && thread % shares == share) record.triangle[thread] = columns;
}

}  // namespace tall
