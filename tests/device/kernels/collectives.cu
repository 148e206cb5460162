// Warp functions, atomics, cooperative groups and asynchronous copies, in a block of one and a half warps.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include "expect.cuh"

namespace cg = cooperative_groups;

void check_warp(int* failed_line, unsigned lanes) {
  const unsigned lane = threadIdx.x % 32;
  EXPECT(__ballot_sync(kFullWarp, true) == lanes);  // lanes that do not exist have no vote
  EXPECT(__match_any_sync(lanes, lane / 4) == 15u << lane / 4 * 4);
  EXPECT(__reduce_or_sync(lanes, 1u << lane) == lanes);
  EXPECT(__reduce_xor_sync(lanes, lane) == 0);
  if (lane % 2 == 0) {
    const unsigned active = __activemask();
    EXPECT((active & 0xaaaaaaaa) == 0 && (active >> lane & 1) == 1);
    EXPECT(__shfl_sync(active, lane, __ffs(active) - 1) == __ffs(active) - 1);
  }
}

void check_groups(int* failed_line) {
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
  const int rank = tile.thread_rank();
  EXPECT(block.size() == 48 && rank == threadIdx.x % 8 && tile.meta_group_rank() == threadIdx.x / 8);
  EXPECT(tile.shfl_down(rank, 3) == (rank < 5 ? rank + 3 : rank));
  EXPECT(tile.ballot(rank < 2) == 3);
  EXPECT(cg::reduce(tile, rank, cg::plus<int>()) == 28);
  EXPECT(cg::reduce(tile, float(rank), cg::greater<float>()) == 7);
  EXPECT(cg::exclusive_scan(tile, 2) == 2 * rank);
}

void check_atomics(int* failed_line) {
  struct Totals {
    double real;
    unsigned long long wide;
    __half2 halves;
    __nv_bfloat16 brain;
    unsigned down, bits;
  };
  Totals& totals = *reinterpret_cast<Totals*>(failed_line + 8);
  atomicAdd(&totals.real, 0.5);
  atomicMax(&totals.wide, (1ULL << 40) + threadIdx.x);
  atomicAdd(&totals.halves, __floats2half2_rn(1, 0));
  atomicAdd(&totals.brain, __float2bfloat16(1));
  atomicDec(&totals.down, 99u);
  atomicXor_block(&totals.bits, 1u << threadIdx.x % 32);
  __syncthreads();
  EXPECT(__ldcg(&totals.real) == 24 && totals.wide == (1ULL << 40) + 47 && totals.down == 52 &&
         totals.bits == 0xffff0000);
  EXPECT(__low2float(totals.halves) == 48 && float(totals.brain) == 48);
}

void check_copies(int* failed_line) {
  extern __shared__ int __align__(16) rows[][48];
  int* global = failed_line + 64;
  __stcs(global + threadIdx.x, int(threadIdx.x));
  __syncthreads();
  __pipeline_memcpy_async(&rows[0][threadIdx.x], global + 47 - threadIdx.x, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  cg::memcpy_async(cg::this_thread_block(), rows[1], global, sizeof rows[1]);
  cg::wait(cg::this_thread_block());
  EXPECT(rows[0][threadIdx.x] == rows[1][47 - threadIdx.x] && rows[1][threadIdx.x] == threadIdx.x);
}

// The warps wait for each other with nothing but volatile memory, so one must get a turn whichever runs first.
void check_spinning(volatile int* flags) {
  if (threadIdx.x % 32 != 0) return;
  flags[threadIdx.x / 32] = 1;
  while (flags[1 - threadIdx.x / 32] == 0) continue;
}

__global__ void probe(int* failed_line, int) {
  check_warp(failed_line, threadIdx.x < 32 ? kFullWarp : 0xffff);
  check_groups(failed_line);
  check_atomics(failed_line);
  check_copies(failed_line);
  check_spinning(failed_line + 1);
}

PLAN(.block = 48, .shared = 2 * 48 * sizeof(int))
