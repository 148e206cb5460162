// The updating warps of the blocked kernel. They read A, scale it, and take from each panel the products of the panels
// of L to its left, on tensor cores. All but the last of those products overlap with the work on the panel before.
#pragma once

#include <cuda_pipeline.h>

#include <hone/mma_f16.cuh>

#include "small/layout.cuh"

namespace small_cholesky {

// Where a lane reads its part of an operand.
struct Operand {
  const float *high, *low;

  static __forceinline__ Operand at(const float* tile, int row, int piece) {
    return {held_shared(tile + piece_at(row, piece)), held_shared(tile + piece_at(row, piece + 2))};
  }
  __forceinline__ Operand operator+(int floats) const { return {high + floats, low + floats}; }
  __forceinline__ Halves read() const { return {load_matrices<false>(high), load_matrices<false>(low)}; }
};

// Each warp has two rows of tiles, half the matrix apart, and slot 0 is the lower. In a tile, lane 4 g + t has piece t
// of rows g and g + 8.
template <int kRows, bool kFull>
struct Updater {
  static constexpr int kAhead = kRows == 64 ? 4 : 2;  // panels of A that are on their way at a time

  Workspace<kRows>& space;
  const float* a;
  int n, warp, lane;

  // This lane's places in the first tile. The right operand's rows are taken in the order that leaves a lane with four
  // neighbouring columns of the product.
  float* const own[2] = {held_shared(space.tiles + piece_at(lane / 4, lane % 4)),
                         held_shared(space.tiles + piece_at(lane / 4 + 8, lane % 4))};
  const Operand left = Operand::at(space.tiles, lane % 16, lane / 16);
  const Operand right = Operand::at(space.tiles, lane % 8 / 2 * 4 + lane / 16 * 2 + lane % 2, lane / 8 % 2);

  __forceinline__ int tile_of(int slot) const { return warp + (1 - slot) * (kRows / 32); }
  __forceinline__ int row_of(int slot, int half) const { return tile_of(slot) * kPanel + half * 8 + lane / 4; }
  __forceinline__ float* own_piece(int p, int slot, int half) const { return own[half] + tile_at(tile_of(slot), p); }

  // Starts to copy this lane's pieces of panel p, if it has any.
  __forceinline__ void fetch(int p) const {
    const int column = p * kPanel + lane % 4 * 4;
    const float* start = held_global(a + (row_of(1, 0) * n + column));
#pragma unroll
    for (int slot = 0; slot < 2; ++slot) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int row = row_of(slot, half);
        float* to = own_piece(p, slot, half);
        const float* from = start + ((1 - slot) * kRows / 2 + half * 8) * n;
        if constexpr (kFull) {
          if (p <= tile_of(slot)) copy_async(to, from);
        } else if (row < n && column <= row) {
          if (n % 4 == 0) {
            __pipeline_memcpy_async(to, from, sizeof(Quad));
          } else {
#pragma unroll
            for (int i = 0; i < 4; ++i) {
              if (column + i <= row) __pipeline_memcpy_async(to + i, from + i, sizeof(float));
            }
          }
        }
      }
    }
  }

  __forceinline__ void close_fetch() const { kFull ? commit_copies() : __pipeline_commit(); }

  // Calls use(slot, half, i, entry) for this lane's entries of L(tile_of(slot), k) L(p, k)', in the first kCount slots.
  template <int kCount, typename Use>
  __forceinline__ void multiply(int p, int k, Use use) const {
    const Halves pivot_rows = (right + tile_at(p, 0) + k * kTile).read();
#pragma unroll
    for (int slot = 0; slot < kCount; ++slot) {
      float product[2][4] = {};
      mma<true>(product, (left + tile_at(tile_of(slot), 0) + k * kTile).read(), pivot_rows);
#pragma unroll
      for (int i = 0; i < 8; ++i) use(slot, i / 4, i % 4, product[i % 4 / 2][i / 4 * 2 + i % 2]);
    }
  }

  template <int kCount>
  __forceinline__ void update(int p) const {
    Quad sums[kCount][2] = {};
    constexpr int kTogether = kRows <= 128 ? 1 : 2;
#pragma unroll kTogether
    for (int k = 0; k < p - 1; ++k)
      multiply<kCount>(p, k, [&](int slot, int half, int i, float product) { sums[slot][half][i] += product; });

    kFull ? wait_for_copies<kAhead - 1>() : __pipeline_wait_prior(kAhead - 1);
    const Quad column_scales = load<4>(space.scales + p * kPanel + lane % 4 * 4);
    Quad rest[kCount][2];
#pragma unroll
    for (int slot = 0; slot < kCount; ++slot) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Quad entries = load<4>(own_piece(p, slot, half));
        const float row_scale = space.scales[row_of(slot, half)];
#pragma unroll
        for (int i = 0; i < 4; ++i)
          rest[slot][half][i] = fmaf(entries[i] * row_scale, column_scales[i], -sums[slot][half][i]);
      }
    }

    if (p > 0) {
      barrier_sync(kSolved, kRows + panel_threads(kRows, p - 1));
      multiply<kCount>(p, p - 1, [&](int slot, int half, int i, float product) { rest[slot][half][i] -= product; });
    }
#pragma unroll
    for (int slot = 0; slot < kCount; ++slot) {
#pragma unroll
      for (int half = 0; half < 2; ++half) store(own_piece(p, slot, half), rest[slot][half]);
    }
  }

  __forceinline__ void run() const {
#pragma unroll 1
    for (int p = 0; p < kAhead; ++p) fetch(p), close_fetch();
    barrier_sync(kSolved, 2 * kRows);
#pragma unroll 1
    for (int p = 0; p * kPanel < n; ++p) {
      HONE_PHASE("update");
      if (tile_of(1) >= p) {
        update<2>(p);
      } else if (tile_of(0) >= p) {
        update<1>(p);
      } else {
        barrier_sync(kSolved, kRows + panel_threads(kRows, p - 1));
      }
      barrier_arrive(kUpdated, kRows + 32);
      if (kAhead * kPanel < kRows && p + kAhead <= tile_of(0)) fetch(p + kAhead);
      close_fetch();
    }
  }
};

}  // namespace small_cholesky
