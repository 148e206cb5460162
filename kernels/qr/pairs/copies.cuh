// Copies of packed tiles that one thread starts, and a hint to the L2 cache.
#pragma once

#include <hone/bulk.cuh>

#include "pairs/layout.cuh"

// From global to shared memory. It is the barrier's one arrival, even if there are no tiles.
__forceinline__ void copy_tiles_in(PackedTile* to, const PackedTile* from, int tiles, Barrier& barrier) {
  const int bytes = tiles * sizeof(PackedTile);
  barrier.expect(bytes);
  if (tiles != 0) load_bulk(to, from, bytes, barrier);
}

// From shared to global memory, as one group of bulk stores.
__forceinline__ void copy_tiles_out(PackedTile* to, const PackedTile* from, int tiles) {
  store_bulk(to, from, tiles * int{sizeof(PackedTile)});
  commit_bulk_stores();
}

__forceinline__ void prefetch_line(const float* line) {
#ifndef HONE_EMULATOR
  asm volatile("prefetch.global.L2 [%0];" ::"l"(line));
#endif
}
