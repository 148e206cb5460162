// The first half of a task: the workers take a tile of A, scale it, and subtract the products of all earlier columns.
#pragma once

#include <hone/wgmma.cuh>

#include "tiled/layout.cuh"

namespace tiled {

// A worker's end of the ring.
struct Inbox {
  Pipeline<Chunk, kRingSlots>& ring;
  unsigned next = 0;

  __forceinline__ Chunk& wait(int ahead = 0) {
    ring.wait(next + ahead);
    return ring.slots[(next + ahead) % kRingSlots];
  }

  __forceinline__ Chunk& current() { return ring.slots[next % kRingSlots]; }

  __forceinline__ void release() {
    __syncwarp();
    ring.release(next++);
  }
};

// Rows beyond n, and entries above the diagonal, may come out as anything. No entry that counts depends on them.
// With kAligned it reads the next kChunks slots of the ring, which the caller releases.
template <bool kAligned>
__forceinline__ void read_strip(Strip& strip, Inbox& inbox, const Problem& problem, const Task& task, const Job& job,
                                int worker) {
  const int rows[2] = {worker * kPanel + Square::row(0), worker * kPanel + Square::row(1)};
  const float row_scales[2] = {job.row_scales[rows[0]], job.row_scales[rows[1]]};
  const bool odd = rows[0] % 2;  // such rows take a chunk's second panel first, which spares bank conflicts
#pragma unroll
  for (int c = 0; c < kChunks; ++c) {
    Vector<float, 4> values[2][2];
    if constexpr (kAligned) {
      const Entries& entries = reinterpret_cast<const Entries&>(inbox.wait(c));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int row = rows[i % 2], column = (i / 2 ^ odd) * kPanel + Square::column();
        values[i / 2][i % 2] = load<4>(&entries.parts[worker / 2].slabs[0][row % kChunk][column ^ row % 8 * 4]);
      }
    } else {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int row = task.row * kTile + rows[i % 2];
        const int column = task.column * kTile + c * kChunk + i / 2 * kPanel + Square::column();
        const int valid = row < problem.n ? row + 1 - column : 0;
        values[i / 2][i % 2] = load<4>(problem.a + problem.offset(task.matrix, row, column), valid, false);
      }
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto column_scales = load<4>(job.column_scales + c * kChunk + half * kPanel + Square::column());
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int h = i / 4, q = i % 4;
        const float value = kAligned && odd ? values[1 - half][h][q] : values[half][h][q];
        strip[2 * c + half].at(h, q) = value * row_scales[h] * column_scales[q];
      }
    }
  }
}

using TileSums = float[kTile / 2];

// Starts the product of a warpgroup's rows of `left` and the transpose of `right`. Tensor cores cut each term short at
// the size of the sum so far, so the small terms go first. The library's start_product() cannot pair the halves.
__forceinline__ void start_chunk_product(TileSums& sums, Chunk& left, const Chunk& right, int group, bool accumulate) {
  constexpr int kLeftSteps[] = {3, 2, 1, 0, 2, 0}, kRightSteps[] = {2, 3, 0, 1, 2, 0};
  const auto& rows = reinterpret_cast<const Tile<Fp16, 64, 2 * kChunk>*>(&left)[group];
  detail::pin(sums);
#ifndef HONE_EMULATOR
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#endif
#pragma unroll
  for (int i = 0; i < 6; ++i) {
    detail::wgmma<Fp16, false>(sums, detail::describe<false>(rows, kLeftSteps[i]),
                               detail::describe<false>(right, kRightSteps[i]), accumulate || i > 0);
  }
#ifdef HONE_EMULATOR
  ++emulator::product_queue().open_group;
#else
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#endif
}

// The product of the next chunks in the ring. On the diagonal, one chunk is both operands.
__forceinline__ void multiply_chunks(TileSums& sums, Inbox& inbox, const Task& task, int group, bool accumulate) {
  Chunk& left = inbox.wait();
  start_chunk_product(sums, left, inbox.wait(!task.on_diagonal()), group, accumulate);
  wait_for_products<0>(sums);
  inbox.release();
  if (!task.on_diagonal()) inbox.release();
}

// The products of a tile's chunks are added in FP32, and then subtracted. What that rounds away starts the next tile's
// sum, as in Kahan's summation, so neither a large entry nor a large update can swallow many small updates.
__forceinline__ void subtract_earlier_columns(Strip& strip, Inbox& inbox, const Task& task, int group) {
  TileSums sums = {};
#pragma unroll 1
  for (int tile = 0; tile < task.column; ++tile) {
    multiply_chunks(sums, inbox, task, group, true);
#pragma unroll 1
    for (int c = 1; c < kChunks; ++c) {
      TileSums product;
      multiply_chunks(product, inbox, task, group, false);
#pragma unroll
      for (int i = 0; i < kTile / 2; ++i) sums[i] += product[i];
    }
#pragma unroll
    for (int i = 0; i < kTile / 2; ++i) {
      float& entry = strip[i / 8].sums[i / 4 % 2][i % 4];
      const float rest = entry - sums[i];
      sums[i] += rest - entry;
      entry = rest;
    }
  }
}

}  // namespace tiled
