// For widths that are multiples of 8. A thread has 16 bytes of each tensor, and blocks go through memory in order.
#include <hone/narrow.cuh>
#include <hone/plan.cuh>

HONE_KNOB(kThreads, 256, {128, 256, 512, 1024});

__global__ void add_gated(const Bf16* x, const Bf16* y, const Bf16* gate, Bf16* out, unsigned pieces, unsigned in_row) {
  const unsigned piece = blockIdx.x * kThreads + threadIdx.x;
  if (piece >= pieces) return;
  const int64_t i = int64_t{8} * piece;
  auto sums = load_wide<8>(x + i);
  const auto values = load_wide<8>(y + i), gates = load_wide<8>(gate + 8 * (piece % in_row));
  for (int e = 0; e < 8; ++e) sums[e] = fmaf(gates[e], values[e], sums[e]);
  store_narrow(out + i, sums);
}

HONE_PLAN(Plan& plan, const Tokens& io) {
  const int64_t pieces = int64_t{io.tokens} * io.width / 8;
  if (io.width % 8 != 0 || pieces > INT_MAX) return plan.decline();
  plan.launch(kernel("add_gated"), {.grid = ceil_div(pieces, kThreads), .block = kThreads}, io.x, io.y, io.gate, io.out,
              pieces, io.width / 8);
}
