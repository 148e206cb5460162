// Bulk copies, which one thread starts. Plain loads and stores of that size would block the solver's shared memory.
#pragma once

#include <hone/plan.cuh>

#include "wide/layout.cuh"

constexpr uint64_t kEvictFirst = static_cast<uint64_t>(Evict::first);

// The tensor map that puts rows in `staged_row`'s order.
template <typename T>
Tiled<T, 5> staged_tiles_of(Buffer<T> matrices, int64_t batch) {
  return {matrices, {kN, 2, 4, 2, batch * kN / 16}, {1, kN, 4 * kN, 2 * kN, 16 * kN}, {32, 2, 4, 2, kWidth / 16}, 128};
}

inline Tiled<float, 2> zero_strips_of(Buffer<float> matrices, int64_t batch) {
  return {matrices, {kN, batch * kN}, {1, kN}, {kWidth, kZeroRows}, 0};
}

struct Problem {
  const TensorMap &a_map, &h_map, &zeros_map;
  const float* a;
  float *h, *tau;
  HalfTile* scratch;
  int *queue, *has_corner;
  int batch;

  // This block's tiles of block reflector k.
  __forceinline__ HalfTile* reflector(int k) const { return scratch + (blockIdx.x * (kPanels - 1) + k) * kStoredTiles; }
  __forceinline__ int64_t offset(int matrix, int panel, int tile = 0) const {
    return (int64_t{matrix} * kN + tile * kWidth) * kN + panel * kWidth;
  }

  // Past the batch, it reads zeros.
  __forceinline__ void load(FloatTile& to, Barrier& barrier, int matrix, int panel, int tile) const {
    barrier.expect(sizeof(to));
#ifdef HONE_EMULATOR
    for (int i = 0; i < kWidth * kWidth; ++i) {
      *staged_at(to, staged_row(i / kWidth), i % kWidth) =
          matrix < batch ? a[offset(matrix, panel, tile) + i / kWidth * kN + i % kWidth] : 0;
    }
    barrier.receive(sizeof(to));
#else
#pragma unroll
    for (int slab = 0; slab < 2; ++slab) {
      asm volatile(
          "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
          " [%0], [%1, {%2, 0, 0, 0, %3}], [%4], %5;" ::"r"(shared_address(to.slabs[slab])),
          "l"(&a_map), "r"(panel * kWidth + 32 * slab), "r"((matrix * kPanels + tile) * 4),
          "r"(shared_address(&barrier)), "l"(kEvictFirst)
          : "memory");
    }
#endif
  }

  __forceinline__ void store(FloatTile& from, int matrix, int panel, int tile) const {
#ifdef HONE_EMULATOR
    for (int i = 0; i < kWidth * kWidth; ++i) {
      h[offset(matrix, panel, tile) + i / kWidth * kN + i % kWidth] =
          *staged_at(from, staged_row(i / kWidth), i % kWidth);
    }
#else
#pragma unroll
    for (int slab = 0; slab < 2; ++slab) {
      asm volatile(
          "cp.async.bulk.tensor.5d.global.shared::cta.bulk_group.L2::cache_hint [%1, {%2, 0, 0, 0, %3}], [%0], %4;" ::
              "r"(shared_address(from.slabs[slab])),
          "l"(&h_map), "r"(panel * kWidth + 32 * slab), "r"((matrix * kPanels + tile) * 4), "l"(kEvictFirst)
          : "memory");
    }
    commit_bulk_stores();
#endif
  }

  // Fills a panel of h with zeros.
  __forceinline__ void clear(const Shared& shared, int matrix, int panel) const {
#ifdef HONE_EMULATOR
    for (int i = 0; i < kN * kWidth; ++i) {
      h[offset(matrix, panel) + i / kWidth * kN + i % kWidth] = shared.zeros[i / kWidth % kZeroRows][i % kWidth];
    }
#else
#pragma unroll 4
    for (int row = 0; row < kN; row += kZeroRows) {
      asm volatile(
          "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group.L2::cache_hint [%1, {%2, %3}], [%0], %4;" ::"r"(
              shared_address(shared.zeros)),
          "l"(&zeros_map), "r"(panel * kWidth), "r"(matrix * kN + row), "l"(kEvictFirst)
          : "memory");
    }
    commit_bulk_stores();
#endif
  }
};

// Waits until this thread's stores have read their shared memory.
__forceinline__ void wait_for_stores() { wait_for_bulk_stores<0, true>(); }

// Waits until they are in global memory.
__forceinline__ void complete_stores() { wait_for_bulk_stores(); }

// The barrier must expect the bytes.
__forceinline__ void fetch_tiles(HalfTile* to, const HalfTile* from, int count, Barrier& barrier, bool last_use) {
  load_bulk(to, from, count * sizeof(HalfTile), barrier, last_use ? Evict::first : Evict::normally);
}

__forceinline__ void prefetch_tiles(const HalfTile* from, int count) {
#ifndef HONE_EMULATOR
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(count * int{sizeof(HalfTile)}));
#endif
}

__forceinline__ void send_tiles(HalfTile* to, const HalfTile* from, int count) {
  store_bulk(to, from, count * sizeof(HalfTile));
  commit_bulk_stores();
}
