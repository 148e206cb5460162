// For widths that are multiples of 8. A thread has 16 bytes of each half, and blocks go through memory in order.
#include <hone/narrow.cuh>
#include <hone/plan.cuh>

HONE_KNOB(kThreads, 256, {128, 256, 512, 1024});

__global__ void swiglu(const Bf16* x, Bf16* out, unsigned pieces, unsigned in_row) {
  const unsigned piece = blockIdx.x * kThreads + threadIdx.x;
  if (piece >= pieces) return;
  const Bf16* first = x + 8 * (int64_t{piece} + piece / in_row * in_row);
  auto a = load_wide<8>(first);
  const auto b = load_wide<8>(first + int64_t{8} * in_row);
  for (int e = 0; e < 8; ++e) a[e] = __fdividef(a[e], 1 + __expf(-a[e])) * b[e];
  store_narrow(out + int64_t{8} * piece, a);
}

HONE_PLAN(Plan& plan, const Tokens& io) {
  const int64_t pieces = int64_t{io.tokens} * io.width / 8;
  if (io.width % 8 != 0 || pieces > INT_MAX) return plan.decline();
  plan.launch(kernel("swiglu"), {.grid = ceil_div(pieces, kThreads), .block = kThreads}, io.x, io.out, pieces,
              io.width / 8);
}
