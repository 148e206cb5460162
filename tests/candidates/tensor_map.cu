// The tensor memory accelerator brings each matrix into shared memory.
#include <hone/sync.cuh>

#include "square.cuh"

__global__ void square(const __grid_constant__ TensorMap a, float* b, int n) {
  __shared__ Barrier arrived;
  float* copy = dynamic_shared<float>();
  if (threadIdx.x == 0) {
    arrived.init(1);
    asm volatile(
        "fence.proxy.async;"
        "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%3, {0, 0, %4}], [%0];" ::
            "r"(shared_address(&arrived)),
        "r"(n * n * 4), "r"(shared_address(copy)), "l"(&a), "r"(blockIdx.x)
        : "memory");
  }
  __syncthreads();
  arrived.wait(0);
  for (int i = threadIdx.x; i < n * n; i += blockDim.x) b[blockIdx.x * n * n + i] = square_entry(copy, i, n);
}

HONE_PLAN(Plan& plan, const Square& io) {
  const int n = io.n;
  if (plan.device.capability < 90 || n % 4 != 0) return plan.decline();
  const Tiled<const float, 3> a{io.a, {n, n, io.batch}, {1, n, n * n}, {n, n, 1}};
  plan.launch(kernel("square"), {.grid = io.batch, .block = 64, .shared = n * n * 4}, a, io.b, n);
}
