// A warp's copy of a whole range from global to shared memory. From capability 90 on, it takes one instruction.
#pragma once

#include <hone/bulk.cuh>

#include "strips/tiles.cuh"

#if __CUDA_ARCH__ >= 900 && !defined(HONE_EMULATOR)

// Lets later bulk copies see what this thread has acquired.
__forceinline__ void show_to_bulk_copies() { show_to_bulk_loads(); }

// It belongs to one warp, and has one copy under way at a time.
struct BulkCopier {
  Barrier done;

  // By one thread, before a block barrier.
  template <int kCount>
  static __forceinline__ void init(BulkCopier* copiers) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) copiers[i].done.init(1);
    show_to_async_units();
  }

  __forceinline__ void start(Piece* to, const Piece* from, int pieces) {
    if (lane() != 0) return;
    const int bytes = pieces * sizeof(Piece);
    done.expect(bytes);
    if (bytes != 0) load_bulk(to, from, bytes, done);
  }

  // The same by a converged warp and without a branch, if `wanted`. The arguments are the same in all lanes.
  __forceinline__ void start_if(bool wanted, Piece* to, const Piece* from, int pieces) {
    asm volatile(
        "{ .reg .pred elected, p; elect.sync _|elected, 0xffffffff; setp.ne.and.s32 p, %4, 0, elected;"
        "@p mbarrier.arrive.expect_tx.shared.b64 _, [%3], %2;"
        "@p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3]; }" ::"r"(
            shared_address(to)),
        "l"(from), "r"(static_cast<int>(pieces * sizeof(Piece))), "r"(shared_address(&done)), "r"(int{wanted})
        : "memory");
  }

  // Copies are counted from 0.
  __forceinline__ void wait(int copy) { done.wait(copy); }
};

#else

__forceinline__ void show_to_bulk_copies() {}

struct alignas(Barrier) BulkCopier {
  template <int kCount>
  static __forceinline__ void init(BulkCopier*) {}

  __forceinline__ void start(Piece* to, const Piece* from, int pieces) {
    for (int i = lane(); i < pieces; i += 32) copy_async(to + i, from + i);
    commit_copies();
  }

  __forceinline__ void start_if(bool wanted, Piece* to, const Piece* from, int pieces) {
    __syncwarp();
    if (wanted) start(to, from, pieces);
  }

  __forceinline__ void wait(int) { wait_for_copies(), __syncwarp(); }
};

#endif
