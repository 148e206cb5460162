// The step between the two passes: from each block's sums to the decision.
#pragma once

#include <hone/reduce.cuh>
#include <hone/sync.cuh>

// Every thread of a block brings its share of the two sums.
__forceinline__ void write_sums(float moved, float total, float* sums) {
  moved = block_reduce(moved), total = block_reduce(total);
  if (threadIdx.x == 0) sums[2 * blockIdx.x] = moved, sums[2 * blockIdx.x + 1] = total;
}

// One block.
__global__ void decide(const float* sums, int count, const float* threshold, float* change, int* reused) {
  wait_for_previous_step();
  let_next_step_start();
  double moved = 0, total = 0;
  for (int i = threadIdx.x; i < count; i += blockDim.x) moved += sums[2 * i], total += sums[2 * i + 1];
  const float ratio = block_reduce(moved) / block_reduce(total);
  if (threadIdx.x == 0) *change = ratio, *reused = ratio < *threshold;
}
