// Single instructions, each with what stands for it on the emulator.
#pragma once

#include <hone/approximate.cuh>
#include <hone/bulk.cuh>
#include <hone/memory.cuh>
#include <hone/mma_f16.cuh>
#include <hone/opaque.cuh>
#include <hone/wgmma.cuh>

#include "uniform.cuh"

__forceinline__ int lane_id() { return threadIdx.x % 32; }
__forceinline__ int lane_g() { return threadIdx.x % 32 / 4; }
__forceinline__ int lane_t() { return threadIdx.x % 4; }
__forceinline__ int warp_in_group() { return threadIdx.x / 32 % 4; }

// From L2, since bulk copies go past L1.
template <typename T>
__forceinline__ T load_fresh(const T* from) {
#ifdef HONE_EMULATOR
  return *from;
#else
  return __ldcg(from);
#endif
}

__forceinline__ void store_pair_once(float* to, float first, float second) {
#ifdef HONE_EMULATOR
  *reinterpret_cast<float2*>(to) = {first, second};
#else
  __stcs(reinterpret_cast<float2*>(to), {first, second});
#endif
}

// What rounding two values to the pair `high` lost.
__forceinline__ uint32_t low_halves(float first, float second, uint32_t high) {
  const float2 kept = unpack_halves(high);
  return pack_halves(first - kept.x, second - kept.y);
}

// `store_matrices` for a step of a wgmma operand.
__forceinline__ void store_step(void* row, const uint32_t (&pairs)[4]) {
  store_matrices(row, {pairs[0], pairs[1], pairs[2], pairs[3]});
}

// d = s s', for the strip s of a tile's columns 16 step to 16 step + 15.
__forceinline__ void square_strip(float (&d)[32], const Tile<Fp16, 64, 64>& tile, int step) {
  const uint64_t strip = detail::describe<false>(tile, 0) + 2 * step;
#ifdef HONE_EMULATOR
  detail::wgmma<Fp16, false>(d, strip, strip, false);
  ++emulator::product_queue().open_group;
#else
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  detail::wgmma<Fp16, false>(d, strip, strip, false);
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#endif
  wait_for_products<0>(d);
}
