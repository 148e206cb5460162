// Each block of a pair loads the matrix, and computes half of the answer from its peer's copy.
#include <hone/sync.cuh>

#include "square.cuh"

__global__ void square(const float* a, float* b, int n) {
  float* copy = dynamic_shared<float>();
  const int size = n * n, first = blockIdx.x / 2 * size;
  for (int i = threadIdx.x; i < size; i += blockDim.x) copy[i] = a[first + i] * (cluster_rank() + 1);
  cluster_sync();
  const int peer = 1 - cluster_rank();
  for (int i = 2 * threadIdx.x + cluster_rank(); i < size; i += 2 * blockDim.x) {
    b[first + i] = square_entry(in_peer(copy, peer), i, n) / ((peer + 1) * (peer + 1));
  }
  cluster_sync();
}

HONE_PLAN(Plan& plan, const Square& io) {
  if (plan.device.capability < 90) return plan.decline();
  plan.launch(kernel("square"), {.grid = 2 * io.batch, .block = 64, .shared = io.n * io.n * 4, .cluster = 2}, io.a,
              io.b, io.n);
}
