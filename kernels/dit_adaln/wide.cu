// For widths that are multiples of 8 and fit in a block's registers. A block has a token, and each thread holds
// kVectors pieces of 16 bytes, which it asks for all at once.
#include <hone/narrow.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>

HONE_KNOB(kVectors, 4, {1, 2, 4, 8});

constexpr int kMostThreads = 512;

__global__ void __launch_bounds__(kMostThreads)
    normalize(const Bf16* x, const Bf16* scale, const Bf16* shift, Bf16* out, int width) {
  const int64_t start = int64_t{blockIdx.x} * width;
  const auto column = [](int i) -> int { return 8 * (i * blockDim.x + threadIdx.x); };
  Vector<Bf16, 8> row[kVectors] = {};
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    if (column(i) < width) row[i] = load_packed<8>(x + start + column(i));
  }
  float squares = 0;
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    for (const float value : widen(row[i]).values) squares += value * value;
  }
  const float inverse = rsqrtf(block_reduce(squares) / width + 1e-6f);
#pragma unroll
  for (int i = 0; i < kVectors && column(i) < width; ++i) {
    const auto gain = load_wide<8>(scale + column(i)), offset = load_wide<8>(shift + column(i));
    auto values = widen(row[i]);
    for (int e = 0; e < 8; ++e) values[e] = fmaf(values[e] * inverse, 1 + gain[e], offset[e]);
    store_narrow(out + start + column(i), values);
  }
}

HONE_PLAN(Plan& plan, const Tokens& io) {
  const int threads = round_up(ceil_div(io.width, 8 * kVectors), 32);
  if (io.width % 8 != 0 || threads > kMostThreads) return plan.decline();
  plan.launch(kernel("normalize"), {.grid = io.tokens, .block = threads}, io.x, io.scale, io.shift, io.out, io.width);
}
