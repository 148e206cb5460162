#pragma once

#include <hone/sync.cuh>

// One arrival for a whole warp, after all that its lanes have written.
__forceinline__ void announce(Barrier& barrier) {
  __syncwarp();
  if (threadIdx.x % 32 == 0) barrier.arrive();
}
