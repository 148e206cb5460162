// Copies of whole ranges in one instruction, and `stmatrix`. They need capability 90.
//
// One thread starts a bulk copy. Its addresses and its size are multiples of 16 bytes. On the emulator it lands at
// once.
#pragma once

#include <hone/sync.cuh>
#ifdef HONE_EMULATOR
#include <hone/emulator/tensor_core.h>
#endif

namespace hone {

// Follows a thread's writes to shared memory that `wgmma` or a bulk copy will read, and precedes the barrier.
__forceinline__ void show_to_async_units() {
#ifndef HONE_EMULATOR
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

// Lets later bulk copies see the global memory that this thread has written or acquired.
__forceinline__ void show_to_bulk_loads() {
#ifndef HONE_EMULATOR
  asm volatile("fence.proxy.async.global;" ::: "memory");
#endif
}

#ifdef HONE_EMULATOR
namespace emulator {

inline void copy_range(void* to, const void* from, int bytes) {
  using Piece = Vector<uint32_t, 4>;
  if (bytes % sizeof(Piece) != 0) runtime.unsupported("a bulk copy whose size is no multiple of 16");
  for (int i = 0; i < bytes / 16; ++i) static_cast<Piece*>(to)[i] = static_cast<const Piece*>(from)[i];
}

}  // namespace emulator
#endif

// The bytes count towards the barrier, which must expect() them.
__forceinline__ void load_bulk(void* shared, const void* global, int bytes, Barrier& barrier) {
#ifdef HONE_EMULATOR
  emulator::copy_range(shared, global, bytes);
  barrier.receive(bytes);
#else
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                   shared_address(shared)),
               "l"(global), "r"(bytes), "r"(shared_address(&barrier))
               : "memory");
#endif
}

// To the same place in the block of that rank, whose copy of the barrier must expect() the bytes.
__forceinline__ void send_bulk(void* shared, int bytes, Barrier& barrier, int rank) {
#ifdef HONE_EMULATOR
  emulator::copy_range(in_peer(static_cast<char*>(shared), rank), shared, bytes);
  in_peer(&barrier, rank)->receive(bytes);
#else
  asm volatile(
      "{ .reg .b32 to, flag; mapa.shared::cluster.u32 to, %0, %3; mapa.shared::cluster.u32 flag, %1, %3;"
      "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [to], [%0], %2, [flag]; }" ::"r"(
          shared_address(shared)),
      "r"(shared_address(&barrier)), "r"(bytes), "r"(rank)
      : "memory");
#endif
}

__forceinline__ void store_bulk(void* global, const void* shared, int bytes) {
#ifdef HONE_EMULATOR
  emulator::copy_range(global, shared, bytes);
#else
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;" ::"l"(global),
               "r"(shared_address(shared)), "r"(bytes)
               : "memory");
#endif
}

// Until this thread's bulk stores have landed, or with kOnlyRead until their shared memory may be written again.
template <bool kOnlyRead = false>
__forceinline__ void wait_for_bulk_stores() {
#ifndef HONE_EMULATOR
  if constexpr (kOnlyRead) {
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
  } else {
    asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
  }
#endif
}

// The reverse of load_matrices<false>(): lane i names the 16 bytes of row i % 8 of matrix i / 8.
__forceinline__ void store_matrices(void* row, const Vector<uint32_t, 4>& r) {
#ifdef HONE_EMULATOR
  emulator::store_matrices(row, r.values);
#else
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(shared_address(row)), "r"(r[0]),
               "r"(r[1]), "r"(r[2]), "r"(r[3])
               : "memory");
#endif
}

}  // namespace hone
