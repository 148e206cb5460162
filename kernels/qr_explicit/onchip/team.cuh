// The threads that share a strip of columns, and their sums over a column.
#pragma once

#include <hone/reduce.cuh>
#include <hone/sync.cuh>

namespace onchip {

constexpr int kMostWarps = 16;  // in a block, and in a multiprocessor, whose registers they fill
constexpr int kManyWarps = 0;   // as a number of lanes: whole warps, as many as the launch says
constexpr int kMostSums = 8;    // that such a team takes at a time

// Where the warps of a team meet. Its two halves take turns, so that a sum needs one barrier.
using Exchange = float[2][kMostWarps][kMostSums];

// A team is a warp, in groups of kLanes lanes that hold different columns, or else one group of several warps.
// Neighbouring lanes are of different groups: they read the same rows of a reflector, which halves the cost.
template <int kLanes>
class Team {
 public:
  static constexpr bool kIsWarp = kLanes != kManyWarps;
  static constexpr int kGroups = kIsWarp ? 32 / kLanes : 1;

  __forceinline__ Team(int warps, Exchange& exchange) : warps_(kIsWarp ? 1 : warps), exchange_(exchange) {
    index = __shfl_sync(kFullWarp, threadIdx.x / threads(), 0);
    group = threadIdx.x % kGroups;
    place = threadIdx.x % threads() / kGroups;
  }

  __forceinline__ int threads() const { return 32 * warps_; }
  __forceinline__ int places() const { return threads() / kGroups; }

  __forceinline__ void sync() const {
    if constexpr (kIsWarp) {
      __syncwarp();
    } else {
      barrier_sync(1 + index, threads());
    }
  }

  // Each thread gets its group's results.
  template <int kCount, typename Op = Sum>
  __forceinline__ void reduce(float (&values)[kCount], Op op = {}) {
    if constexpr (kIsWarp) {
#pragma unroll
      for (int distance = 16; distance >= kGroups; distance /= 2) {
#pragma unroll
        for (float& value : values) value = op(value, __shfl_xor_sync(kFullWarp, value, distance));
      }
    } else {
      const auto parts = exchange_[turn_ ^= 1] + index * warps_;
      const float own = warp_reduce_scatter(values, op);
      if (place % 32 < kCount) parts[place / 32][place % 32] = own;
      sync();
      float total = 0;  // each quarter of a warp's lanes takes every fourth part
      for (int part = place % 32 / kMostSums; part < warps_; part += 4) total = op(total, parts[part][place % kCount]);
      total = op(total, __shfl_xor_sync(kFullWarp, total, 8));
      total = op(total, __shfl_xor_sync(kFullWarp, total, 16));
#pragma unroll
      for (int i = 0; i < kCount; ++i) values[i] = __shfl_sync(kFullWarp, total, i);
    }
  }

  // Reduces `sums`, and gives each thread the `picks` of the thread at `source` in its group.
  template <int kCount>
  __forceinline__ void reduce_and_pick(float (&sums)[kCount], float (&picks)[kCount], int source) {
    if constexpr (kIsWarp) {
#pragma unroll
      for (float& pick : picks) pick = __shfl_sync(kFullWarp, pick, source * kGroups + group);
      reduce(sums);
    } else {
      constexpr int kHalf = ceil_pow2(kCount);
      float both[2 * kHalf] = {};
#pragma unroll
      for (int i = 0; i < kCount; ++i) both[i] = sums[i], both[kHalf + i] = place == source ? picks[i] : 0;
      reduce(both);
#pragma unroll
      for (int i = 0; i < kCount; ++i) sums[i] = both[i], picks[i] = both[kHalf + i];
    }
  }

  int index;  // of the team in its block
  int group;  // of the thread in its team
  int place;  // of the thread in its group

 private:
  int warps_, turn_ = 0;
  Exchange& exchange_;
};

}  // namespace onchip
