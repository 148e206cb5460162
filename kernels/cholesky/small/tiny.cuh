// Cholesky for n up to 32, in FP32. Part of a warp holds a matrix in registers, two rows to a lane. It reads the lower
// triangle by way of shared memory, eliminates column by column, and writes each half of the rows when it is complete.
#pragma once

#include <cuda_pipeline.h>

#include <hone/memory.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>

namespace small_cholesky {

constexpr int kLargestTiny = 32;
constexpr int kTinyThreads = 128;
constexpr int kSlots = 2;  // rows that a lane holds

// A matrix's shared memory: its rows, two columns that are used in turn, and a gap that shifts its neighbour's banks.
constexpr int tiny_floats(int size) { return size * (size + 4) + 2 * size + size / kSlots; }

// One lane's view of a matrix that is padded to kSize. With kFull, n is kSize. The padding and the upper triangle may
// hold anything: no entry of L depends on them.
template <int kSize, bool kFull>
struct TinyMatrix {
  static constexpr int kLanes = kSize / kSlots, kStride = kSize + 4, kQuads = kSize / 4, kRowsAtOnce = kLanes / kQuads;

  float* shared;
  int n, lane;
  float rows[kSlots][kSize];  // slot s has row s kLanes + lane
  float diagonal[kSlots];
  float squares[kSlots];  // yet to be taken from the diagonal: eight at a time, so that small ones are not lost

  __forceinline__ int row_of(int slot) const { return slot * kLanes + lane; }

  __forceinline__ void start_reading(const float* a) const {
    if constexpr (kFull) {
      const int column = lane % kQuads * 4;
#pragma unroll
      for (int top = 0; top < kSize; top += kRowsAtOnce) {
        const int row = top + lane / kQuads;
        if (column <= row) copy_async(shared + row * kStride + column, a + top * kSize + 4 * lane);
      }
      commit_copies();
    } else {
      for (int column = lane; column < n; column += kLanes) {
        for (int row = column; row < n; ++row)
          __pipeline_memcpy_async(shared + row * kStride + column, a + row * n + column, sizeof(float));
      }
      __pipeline_commit();
    }
  }

  __forceinline__ void finish_reading() {
    kFull ? wait_for_copies() : __pipeline_wait_prior(0);
    __syncwarp();
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      const float* from = shared + row_of(slot) * kStride;
      diagonal[slot] = from[row_of(slot)], squares[slot] = 0;
#pragma unroll
      for (int c = 0; c < (slot + 1) * kLanes; c += 4) {
        const auto quad = load<4>(from + c);
#pragma unroll
        for (int i = 0; i < 4; ++i) rows[slot][c + i] = quad[i];
      }
    }
  }

  // Turns column j into L's, with zeros on and above the diagonal, and takes it from the columns to its right.
  __forceinline__ void eliminate(int j) {
    const int first = j / kLanes;
    float* column = shared + kSize * kStride + j % 2 * kSize;
    const float inverse_root = rsqrtf(__shfl_sync(kFullWarp, diagonal[first] - squares[first], j % kLanes, kLanes));
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      if (slot < first) continue;
      const float entry = slot > first || lane > j % kLanes ? rows[slot][j] * inverse_root : 0;
      column[row_of(slot)] = rows[slot][j] = entry;
      squares[slot] = fmaf(entry, entry, squares[slot]);
      if (j % 8 == 7) diagonal[slot] -= squares[slot], squares[slot] = 0;
    }
    __syncwarp();
#pragma unroll
    for (int c = 0; c < kSize; c += 4) {
      if (c + 3 <= j) continue;
      const auto quad = load<4>(column + c);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
#pragma unroll
        for (int slot = 0; slot < kSlots; ++slot) {
          if (c + i > j && c + i < (slot + 1) * kLanes - 1)
            rows[slot][c + i] = fmaf(-rows[slot][j], quad[i], rows[slot][c + i]);
        }
      }
    }
  }

  // Puts a finished row of L into shared memory, and tells whether its pivot was positive and finite.
  __forceinline__ bool finish_row(int slot) const {
    float* to = shared + row_of(slot) * kStride;
    const float* row = rows[slot];
#pragma unroll
    for (int c = 0; c < (slot + 1) * kLanes; c += 4)
      store(to + c, Vector<float, 4>{row[c], row[c + 1], row[c + 2], row[c + 3]});
    const float pivot = diagonal[slot] - squares[slot];
    to[row_of(slot)] = sqrtf(pivot);
    __syncwarp();
    return pivot > 0 && pivot < INFINITY;
  }

  __forceinline__ void write_rows(int slot, float* l) const {
    const int end = (slot + 1) * kLanes;
    if constexpr (kFull) {
      const int column = lane % kQuads * 4;
#pragma unroll
      for (int top = slot * kLanes; top < end; top += kRowsAtOnce) {
        const float* from = shared + (top + lane / kQuads) * kStride + column;
        store(l + top * kSize + 4 * lane, column < end ? load<4>(from) : Vector<float, 4>{});
      }
    } else {
      for (int row = slot * kLanes; row < min(end, n); ++row) {
#pragma unroll
        for (int s = 0; s < kSlots; ++s) {
          if (row_of(s) < n) l[row * n + row_of(s)] = s <= slot ? shared[row * kStride + row_of(s)] : 0;
        }
      }
    }
  }
};

template <int kSize, bool kFull>
__global__ void __launch_bounds__(kTinyThreads, 4) factor_tiny(const float* a, float* l, int* info, int batch, int n) {
  constexpr int kLanes = kSize / kSlots;
  if (kFull) n = kSize;
  const int64_t index = grid_thread() / kLanes;
  const bool exists = index < batch;
  a += index * n * n, l += index * n * n;
  TinyMatrix<kSize, kFull> matrix;
  matrix.shared = dynamic_shared<float>() + threadIdx.x / kLanes * tiny_floats(kSize);
  matrix.n = n, matrix.lane = threadIdx.x % kLanes;

  if (exists) matrix.start_reading(a);
  matrix.finish_reading();

  int unsound = 0;  // how many rows there are from the first whose pivot fails
#pragma unroll
  for (int slot = 0; slot < kSlots; ++slot) {
#pragma unroll
    for (int j = 0; j < kLanes; ++j) matrix.eliminate(slot * kLanes + j);
    if (!matrix.finish_row(slot)) unsound = max(unsound, n - matrix.row_of(slot));
    if (exists) matrix.write_rows(slot, l);
  }

  if (__any_sync(kFullWarp, unsound > 0)) {
    unsound = warp_reduce<kLanes>(unsound, Max());
    __syncwarp();
#pragma unroll 1
    for (int i = matrix.lane; exists && unsound > 0 && i < n * n; i += kLanes) l[i] = 0;
  }
  if (exists && matrix.lane == 0) info[index] = unsound > 0 ? n - unsound + 1 : 0;
}

inline void plan_tiny(Plan& plan, const Cholesky& io) {
  const int size = io.n <= 8 ? 8 : io.n <= 16 ? 16 : 32, matrices = kTinyThreads * kSlots / size;
  plan.launch(kernel("small_cholesky::factor_tiny", size, io.n == size),
              {.grid = ceil_div(io.batch, matrices), .block = kTinyThreads, .shared = matrices * tiny_floats(size) * 4},
              io.a, io.l, io.info, io.batch, io.n);
}

}  // namespace small_cholesky
