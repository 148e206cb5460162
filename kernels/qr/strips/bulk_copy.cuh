// A warp's copy of a whole range from global to shared memory. From capability 90 on, it takes one instruction.
#pragma once

#include <hone/bulk.cuh>

#include "strips/tiles.cuh"

#if __CUDA_ARCH__ >= 900 && !defined(HONE_EMULATOR)

// Lets later bulk copies see what this thread has acquired.
__forceinline__ void show_to_bulk_copies() { show_to_bulk_loads(); }

// A warp has one, and one copy under way at a time.
struct BulkCopier {
  Barrier done;

  // By one thread, before a block barrier.
  __forceinline__ void init() {
    done.init(1);
    show_to_async_units();
  }

  __forceinline__ void start(Piece* to, const Piece* from, int pieces) {
    if (lane() != 0) return;
    const int bytes = pieces * sizeof(Piece);
    done.expect(bytes);
    if (bytes > 0) load_bulk(to, from, bytes, done);
  }

  // Copies are counted from 0.
  __forceinline__ void wait(int copy) { done.wait(copy); }
};

#else

__forceinline__ void show_to_bulk_copies() {}

struct alignas(Barrier) BulkCopier {
  __forceinline__ void init() {}

  __forceinline__ void start(Piece* to, const Piece* from, int pieces) {
    for (int i = lane(); i < pieces; i += 32) copy_async(to + i, from + i);
    commit_copies();
  }

  __forceinline__ void wait(int) { wait_for_copies(); }
};

#endif
