// Copies of whole ranges in one instruction, and `stmatrix`. They need capability 90.
//
// One thread starts a bulk copy. Its addresses and its size are multiples of 16 bytes. On the emulator it lands at
// once.
#pragma once

#include <hone/tma.cuh>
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
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(global), "r"(shared_address(shared)),
               "r"(bytes)
               : "memory");
#endif
}

// When the L2 cache gives up what a copy has touched. The values are what `createpolicy` makes.
enum class Evict : uint64_t { first = 0x12F0000000000000, normally = 0x1000000000000000, last = 0x14F0000000000000 };

__forceinline__ void load_bulk(void* shared, const void* global, int bytes, Barrier& barrier, Evict policy) {
#ifdef HONE_EMULATOR
  load_bulk(shared, global, bytes, barrier);
#else
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1], %2, [%3], %4;" ::
          "r"(shared_address(shared)),
      "l"(global), "r"(bytes), "r"(shared_address(&barrier)), "l"(static_cast<uint64_t>(policy))
      : "memory");
#endif
}

__forceinline__ void store_bulk(void* global, const void* shared, int bytes, Evict policy) {
#ifdef HONE_EMULATOR
  store_bulk(global, shared, bytes);
#else
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint [%0], [%1], %2, %3;" ::"l"(global),
               "r"(shared_address(shared)), "r"(bytes), "l"(static_cast<uint64_t>(policy))
               : "memory");
#endif
}

// As load_tile(), for a tile with rows of 128 bytes.
template <typename T, int kRows>
__forceinline__ void load_tile(Tile<T, kRows, 128 / sizeof(T)>& tile, Barrier& barrier, const TensorMap& map,
                               int matrix, int row, int column, Evict policy) {
#ifdef HONE_EMULATOR
  load_tile(tile, barrier, map, matrix, row, column);
#else
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(&tile)),
      "l"(&map), "r"(column), "r"(row), "r"(matrix), "r"(shared_address(&barrier)), "l"(static_cast<uint64_t>(policy))
      : "memory");
#endif
}

// Closes a group of this thread's stores.
__forceinline__ void commit_bulk_stores() {
#ifndef HONE_EMULATOR
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
#endif
}

// Until all but the latest kPending groups have landed, or with kOnlyRead have left shared memory. Another block sees
// what has landed only after a release at the GPU's scope.
template <int kPending = 0, bool kOnlyRead = false>
__forceinline__ void wait_for_bulk_stores() {
#ifndef HONE_EMULATOR
  if constexpr (kOnlyRead) {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(kPending) : "memory");
  } else {
    asm volatile("cp.async.bulk.wait_group %0;" ::"n"(kPending) : "memory");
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
