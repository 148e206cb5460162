// Brings a holder's strips into shared memory, and finds the powers of two that take each column to its norm.
#pragma once

#include <hone/approximate.cuh>
#include <hone/math.cuh>

#include "ring/products.cuh"

namespace ring {

constexpr int kTileRows = kPanels * kWidth / 2;
using InputTile = Tile<float, kTileRows, kWidth>;

// The strips pass through the places of the second and the third panel.
__forceinline__ InputTile* staged_strip(Memory& memory, const Job& job, int side) {
  return reinterpret_cast<InputTile*>(&memory.panel(job.first + 1 + side)[0]);
}

// These three are for one thread. A block barrier must follow the first.
__forceinline__ void init_input_barriers(Memory& memory) {
  memory.arrived.init(1), memory.unloaded.init(kGroupWarps);
  show_to_async_units();
}

// What lies above or left of the matrix reads as zero.
__forceinline__ void start_loading(Memory& memory, const Job& job, int holder) {
  memory.arrived.expect(4 * sizeof(InputTile));
#pragma unroll 1
  for (int i = 0; i < 4; ++i) {
    load_tile(staged_strip(memory, job, i >> 1)[i & 1], memory.arrived, job.a, job.matrix,
              job.start_of(0) + (i & 1) * kTileRows, job.start_of(strip_of(holder, i >> 1)));
  }
}

// Into the L2 cache.
__forceinline__ void prefetch_strips(const Job& job, int holder) {
#ifndef HONE_EMULATOR
#pragma unroll 1
  for (int i = 0; i < 4; ++i) {
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&job.a),
                 "r"(job.start_of(strip_of(holder, i >> 1))), "r"(job.start_of(0) + (i & 1) * kTileRows),
                 "r"(job.matrix));
  }
#endif
}

// Where the entries of a row lie, for one of a strip's first eight. Those have the swizzle of all.
__forceinline__ float* staged_entry(InputTile* strip, int row, int column) {
  return reinterpret_cast<float*>(strip) + row * kWidth + (column ^ 4 * row);
}

// A warp records the scales of its own columns. Eight lanes share four of them. If their squares come near the ends of
// FP32's range, they get a coarse scale in place, which takes even a single 2^-149 to a normal square.
__forceinline__ void find_scales(Seat seat, Memory& memory, const Job& job, int holder) {
  const int side = seat.lane >> 4, first = 8 * seat.part + (seat.lane >> 1 & 4);
  float* entries = staged_entry(staged_strip(memory, job, side), seat.lane & 7, first);
  auto* fours = reinterpret_cast<Vector<float, 4>*>(entries);
  constexpr int kStep = 8 * kWidth / 4, kEnd = 4 * kPanels * kStep;
  float coarse = 1, squares;
#pragma unroll 1
  for (int pass = 0;; ++pass) {
    float sums[4] = {};
#pragma unroll 4
    for (int at = 0; at < kEnd; at += kStep) {
      const Vector<float, 4> four = fours[at];
#pragma unroll
      for (int i = 0; i < 4; ++i) sums[i] = fmaf(four[i], four[i], sums[i]);
    }
#pragma unroll
    for (float& sum : sums) sum = warp_reduce<8>(sum);
    squares = fmaxf(pick(seat.t(), sums[0], sums[1], sums[2], sums[3]), FLT_MIN);
    if (pass == 0) coarse = squares > 0x1p100f ? 0x1p-80f : squares < 0x1p-80f ? 0x1p90f : 1;
    if (pass == 1 || __all_sync(kFullWarp, coarse == 1)) break;

    float scales[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) scales[i] = __shfl_sync(kFullWarp, coarse, i, 4);
#pragma unroll 1
    for (int at = 0; at < kEnd; at += kStep) {
      const Vector<float, 4> four = fours[at];
      fours[at] = {four[0] * scales[0], four[1] * scales[1], four[2] * scales[2], four[3] * scales[3]};
    }
  }
  const float fine = normalizer<kNormExponent>(quick_root(squares)).scale;
  if ((seat.lane & 4) == 0) memory.scales[2 * holder + side][first + seat.t()] = {coarse, fine};
  __syncwarp();
}

// A thread's entries of the staged strips.
struct InputReader {
  const float* entries[2][2];
  float scales[2];

  __forceinline__ InputReader(Seat seat, Memory& memory, const Job& job, int holder) {
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      InputTile* strip = staged_strip(memory, job, side);
#pragma unroll
      for (int i = 0; i < 2; ++i) entries[side][i] = staged_entry(strip, held_row(seat, i), held_column(seat));
      scales[side] = memory.scales[2 * holder + side][held_column(seat)].fine;
    }
  }

  __forceinline__ void read(int square, Sums& x) const {
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      x[i] = scales[side_of(i)] * entries[side_of(i)][i % 2][(square * kWidth + i / 4 * 8) * kWidth];
    }
  }
};

}  // namespace ring
