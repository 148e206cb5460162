// The blocks of a cluster read each other's static shared memory.
#include <hone/sync.cuh>

#include "expect.cuh"

__global__ void probe(int* failed_line, int) {
  __shared__ int own[32];
  own[threadIdx.x] = 100 * blockIdx.x + threadIdx.x;
  const int* other = in_peer(own, cluster_rank() ^ 1);
  cluster_sync();
  EXPECT(other[threadIdx.x] == 100 * (blockIdx.x ^ 1) + threadIdx.x &&
         *in_peer(own, cluster_rank()) == 100 * blockIdx.x);
  cluster_sync();
}

PLAN(.grid = 4, .block = 32, .cluster = 2)
