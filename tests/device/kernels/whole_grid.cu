// Blocks that wait for each other, and each keep their own shared memory meanwhile.
#include <cooperative_groups.h>

#include <hone/sync.cuh>

#include "expect.cuh"

HONE_KNOB(kCooperative, 1, {0, 1});

__global__ void probe(int* failed_line, int) {
  __shared__ int own;
  int* arrived = failed_line + 1;
  if (threadIdx.x == 0) own = blockIdx.x, atomicAdd(arrived, 1);
  cooperative_groups::this_grid().sync();
  EXPECT(own == blockIdx.x && acquire_flag(arrived) == gridDim.x);
  if (threadIdx.x == 0) atomicAdd(arrived + 1, 1);
  while (acquire_flag(arrived + 1) < gridDim.x) keep_waiting();
}

PLAN(.grid = plan.device.multiprocessors, .block = 32, .cooperative = kCooperative)
