// How tiles in global memory pass between a matrix's two blocks, and how results leave.
#pragma once

#include <hone/bulk.cuh>

// True in one lane of the warp, always the same.
__forceinline__ bool is_elected() {
#ifdef HONE_EMULATOR
  return threadIdx.x % 32 == 0;
#else
  int elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.s32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
#endif
}

// Arrives at the barrier in both blocks of the cluster, once both can fetch what this thread has sent. The end of a
// copy promises that only to the sender itself: without the fences, the other block sometimes reads stale bytes.
__forceinline__ void release_sent_tiles(Barrier& barrier) {
  commit_bulk_stores();
  wait_for_bulk_stores();
  show_to_bulk_loads();
#ifdef HONE_EMULATOR
  for (int rank = 0; rank < 2; ++rank) in_peer(&barrier, rank)->arrive();
#else
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
#pragma unroll
  for (int rank = 0; rank < 2; ++rank) {
    asm volatile(
        "{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::
            "r"(shared_address(&barrier)),
        "r"(rank)
        : "memory");
  }
#endif
}

__forceinline__ void acquire_sent_tiles(Barrier& barrier) {
#ifdef HONE_EMULATOR
  barrier.wait(0);
#else
  asm volatile(
      "{ .reg .pred p; again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], 0; @!p bra again; }" ::"r"(
          shared_address(&barrier))
      : "memory");
#endif
  show_to_bulk_loads();
}

template <typename T>
__forceinline__ void store_output(float* to, T values) {
#ifdef HONE_EMULATOR
  *reinterpret_cast<T*>(to) = values;
#else
  __stcs(reinterpret_cast<T*>(to), values);
#endif
}
