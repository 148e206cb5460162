#include <hone/plan.cuh>

__global__ void descend(float* table, const int* index, const float* grad, int width, float lr, int step) {
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    table[int64_t{index[blockIdx.x]} * width + i] -= lr / step * grad[int64_t{blockIdx.x} * width + i];
}

HONE_PLAN(Plan& plan, const Step& io) {
  plan.launch(kernel("descend"), {.grid = std::min(io.rows, io.width), .block = 32}, io.table, io.index, io.grad,
              io.width, io.lr, io.step);
}
