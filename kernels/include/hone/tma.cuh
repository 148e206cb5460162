// The tensor memory accelerator, and the pipeline that it feeds. They need capability 90.
#pragma once

#include <hone/steps.cuh>
#include <hone/sync.cuh>
#ifdef HONE_EMULATOR
#include <hone/emulator/tma.h>
#endif

namespace hone {

// A matrix in dynamic shared memory, as TMA writes it and wgmma reads it. It is cut into slabs of 128 bytes a row, and
// in row r of a slab the 16-byte piece i lies at place i ^ r % 8.
template <typename T, int kRows, int kColumns>
struct alignas(1024) Tile {
  static constexpr int kSlabColumns = 128 / sizeof(T);
  static_assert(kRows % 8 == 0 && kRows <= 256, "a tile has up to 256 rows, in groups of 8");
  static_assert(kColumns % kSlabColumns == 0, "a tile's rows are a multiple of 128 bytes");

  T slabs[kColumns / kSlabColumns][kRows][kSlabColumns];
};

// For the plan: `count` row-major matrices, to be read in tiles of `tile_rows`. A row is a multiple of 16 bytes.
template <typename T>
Tiled<T, 3> tiles_of(Buffer<T> data, int64_t count, int64_t rows, int64_t columns, int tile_rows) {
  return {data, {columns, rows, count}, {1, columns, rows * columns}, {128 / sizeof(T), tile_rows, 1}, 128};
}

// One thread starts the copy, and its bytes count towards the barrier. What lies outside the matrix reads as zero.
template <typename T, int kRows, int kColumns>
__forceinline__ void load_tile(Tile<T, kRows, kColumns>& tile, Barrier& barrier, const TensorMap& map, int matrix,
                               int row, int column = 0) {
#pragma unroll
  for (auto& slab : tile.slabs) {
#ifdef HONE_EMULATOR
    barrier.receive(emulator::load_box(slab, &map, column, row, matrix));
#else
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];" ::
            "r"(shared_address(slab)),
        "l"(&map), "r"(column), "r"(row), "r"(matrix), "r"(shared_address(&barrier))
        : "memory");
#endif
    column += tile.kSlabColumns;
  }
}

// A ring of slots, each a Tile or a struct of them, between one producing thread and some consuming warps. Both sides
// count the slots that they have been through, from 0.
template <typename Slot, int kStages>
struct Pipeline {
  Slot slots[kStages];
  Barrier full[kStages], empty[kStages];

  // By one thread, before a block barrier.
  __forceinline__ void init(int consumer_warps) {
    for (int i = 0; i < kStages; ++i) full[i].init(1), empty[i].init(consumer_warps);
#ifndef HONE_EMULATOR
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
  }

  // Waits until slot n is free. `fill(slot, barrier)` must then load every tile of it.
  template <typename Fill>
  __forceinline__ void produce(unsigned n, Fill fill) {
    if (n >= kStages) empty[n % kStages].wait(n / kStages - 1);
    full[n % kStages].expect(sizeof(Slot));
    fill(slots[n % kStages], full[n % kStages]);
  }

  // The same, for a slot that is one tile.
  __forceinline__ void produce(unsigned n, const TensorMap& map, int matrix, int row, int column = 0) {
    produce(n, [&](Slot& tile, Barrier& barrier) { load_tile(tile, barrier, map, matrix, row, column); });
  }

  __forceinline__ const Slot& wait(unsigned n) {
    full[n % kStages].wait(n / kStages);
    return slots[n % kStages];
  }

  // By each consuming warp, when all of its lanes are done with the slot.
  __forceinline__ void release(unsigned n) {
    if (threadIdx.x % 32 == 0) empty[n % kStages].arrive();
  }
};

}  // namespace hone
