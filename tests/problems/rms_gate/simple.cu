#include <cuda_bf16.h>

#include <hone/plan.cuh>
#include <hone/reduce.cuh>

__global__ void rms_gate(const __nv_bfloat16* x, const __nv_bfloat16* gate, __nv_bfloat16* out, int width) {
  const int64_t start = int64_t{blockIdx.x} * width;
  float squares = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) squares += float(x[start + i]) * float(x[start + i]);
  const float scale = rsqrtf(block_reduce(squares) / width + 1e-6f);
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    out[start + i] = float(x[start + i]) * scale / (1 + expf(-float(gate[i])));
}

HONE_PLAN(Plan& plan, const Rows& io) {
  plan.launch(kernel("rms_gate"), {.grid = io.rows, .block = 64}, io.x, io.gate, io.out, io.width);
}
