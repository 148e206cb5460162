// A team is the kN threads of one matrix: a part of a warp, a warp, or a block.
//
// Teams that share a warp must call everything here together. So they take the same branches around these calls, and a
// team with nothing to do there changes nothing: no matrix's bits depend on its neighbours.
#pragma once

#include <hone/reduce.cuh>

namespace small {

constexpr int block_teams(int size) { return size < 32 ? 32 / size : 1; }
constexpr int block_threads(int size, int crews) { return block_teams(size) * size * crews; }

// This thread's place in its team.
template <int kN>
__forceinline__ int member() {
  return kN > 32 ? threadIdx.x : threadIdx.x % kN;
}

template <int kN>
__forceinline__ void sync_team() {
  if constexpr (kN > 32) {
    __syncthreads();
  } else {
    __syncwarp();
  }
}

// Whether it holds for any thread of this team, or of the teams that share its warp.
template <int kN>
__forceinline__ bool any_nearby(bool holds) {
  if constexpr (kN > 32) {
    return __syncthreads_or(holds);
  } else {
    return __any_sync(kFullWarp, holds);
  }
}

template <int kN>
__forceinline__ unsigned team_max(unsigned x) {
  if constexpr (kN > 32) {
    return block_reduce(x, Max());
  } else if constexpr (kN == 32) {
    return __reduce_max_sync(kFullWarp, x);
  } else {
    return warp_reduce<kN>(x, Max());
  }
}

template <int kN>
__forceinline__ bool team_all(bool holds) {
  return team_max<kN>(!holds) == 0;
}

// The largest size, or NaN if there is one: sizes are ordered like their bits, with NaN above infinity.
template <int kN>
__forceinline__ float team_largest(float x) {
  return __uint_as_float(team_max<kN>(__float_as_uint(x) & 0x7fffffff));
}

template <int kN>
__forceinline__ float team_smallest(float x) {
  return __uint_as_float(~team_max<kN>(~(__float_as_uint(x) & 0x7fffffff)));
}

// The next member's x. The last member gets its own.
template <int kN, typename T>
__forceinline__ T from_next(T x) {
  if constexpr (kN > 32) {
    __shared__ T posted[kN];
    __syncthreads();  // an earlier call may still be reading
    posted[member<kN>()] = x;
    __syncthreads();
    return posted[min(member<kN>() + 1, kN - 1)];
  } else {
    return __shfl_down_sync(kFullWarp, x, 1, kN);
  }
}

}  // namespace small
