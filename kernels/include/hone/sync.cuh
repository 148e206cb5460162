// Barriers within a block and a cluster, flags between blocks, and the order between dependent launches.
#pragma once

#include <hone/memory.cuh>

namespace hone {

// A kernel that is launched as `dependent` calls this before it touches anything that an earlier step touches.
__forceinline__ void wait_for_previous_step() {
#ifdef HONE_EMULATOR
  emulator::runtime.wait_for_previous_step();
#elif __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Lets a dependent next step start its blocks, once every block of this step has called it or ended.
__forceinline__ void let_next_step_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A flag in global memory. Whoever acquires its value sees all that was written before the release, by the releasing
// thread or by others that met it at a barrier. Wait only for blocks that are known to have started, as all of a
// `cooperative` launch have.
__forceinline__ void release_flag(int* flag, int value) {
#ifdef HONE_EMULATOR
  atomicExch(flag, value);
#else
  asm volatile("st.release.gpu.global.s32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
#endif
}

__forceinline__ int acquire_flag(const int* flag) {
#ifdef HONE_EMULATOR
  return *flag;
#else
  int value;
  asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
#endif
}

// Belongs in every loop that waits for a flag, so that the emulator can tell waiting from working.
__forceinline__ void keep_waiting() {
#ifdef HONE_EMULATOR
  emulator::runtime.poll(true);
#endif
}

// Named barrier `id` (1 to 15) opens once `threads` threads, in whole warps, have called either of these.
__forceinline__ void barrier_sync(int id, int threads) {
#ifdef HONE_EMULATOR
  emulator::runtime.barrier(id, threads, true);
#else
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
#endif
}

__forceinline__ void barrier_arrive(int id, int threads) {
#ifdef HONE_EMULATOR
  emulator::runtime.barrier(id, threads, false);
#else
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
#endif
}

// An mbarrier in shared memory. One thread calls init(), and a block barrier follows. A phase ends when `count`
// threads have arrived, and wait(p) returns when phase p, counted from 0, has ended.
struct alignas(8) Barrier {
#ifdef HONE_EMULATOR
  int bytes;  // that copies have still to bring
  uint16_t expected, missing : 15, phase : 1;

  void init(int count) { expected = missing = count, phase = 0, bytes = 0; }
  void arrive() { --missing, receive(0); }
  void expect(int count) { bytes += count, arrive(); }
  void receive(int count) {
    if ((bytes -= count) == 0 && missing == 0) missing = expected, phase ^= 1;
    emulator::runtime.progress();
  }
  void wait(int p) {
    while ((phase & 1) == (p & 1)) emulator::runtime.poll(false);
  }
#else
  uint64_t state;

  __forceinline__ void init(int count) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(count) : "memory");
  }
  __forceinline__ void arrive() {
    asm volatile("{ .reg .b64 s; mbarrier.arrive.shared.b64 s, [%0]; }" ::"r"(shared_address(this)) : "memory");
  }
  // An arrival that also makes the phase wait for that many bytes of TMA copies. It needs capability 90.
  __forceinline__ void expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }
  __forceinline__ void wait(int p) {
#if __CUDA_ARCH__ >= 900
#define HONE_TEST "try_wait"
#else
#define HONE_TEST "test_wait"
#endif
    asm volatile("{ .reg .pred p; again: mbarrier." HONE_TEST
                 ".parity.shared.b64 p, [%0], %1; @!p bra again; }" ::"r"(shared_address(this)),
                 "r"(p & 1)
                 : "memory");
#undef HONE_TEST
  }
#endif
};

// Clusters need capability 90. A block must not end while a peer may still use its shared memory.
#if defined(HONE_EMULATOR)
inline int cluster_rank() { return emulator::runtime.cluster_rank; }
inline void cluster_sync() { emulator::runtime.cluster_barrier(); }
inline void cluster_sync_shared() { cluster_sync(); }

template <typename T>
T* in_peer(T* shared, int rank) {
  return static_cast<T*>(emulator::runtime.in_peer(shared, rank));
}
#elif __CUDA_ARCH__ >= 900
__forceinline__ int cluster_rank() {
  int rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

__forceinline__ void cluster_sync() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// The same, but it orders only what each block wrote to its own shared memory, and so waits for no global access.
__forceinline__ void cluster_sync_shared() {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
  asm volatile(
      "fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::
          : "memory");
#else
  cluster_sync();
#endif
}

// The same place in the shared memory of another block of the cluster.
template <typename T>
__forceinline__ T* in_peer(T* shared, int rank) {
  T* mapped;
  asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(shared), "r"(rank));
  return mapped;
}
#else
__forceinline__ int cluster_rank() { return 0; }
__forceinline__ void cluster_sync() { __syncthreads(); }
__forceinline__ void cluster_sync_shared() { __syncthreads(); }

template <typename T>
__forceinline__ T* in_peer(T* shared, int) {
  return shared;
}
#endif

}  // namespace hone
