// Right only where tensor cores cut their sums: each of these is 1, and would be more if it were rounded.
#include <hone/mma.cuh>
#include <hone/mma_f16.cuh>

#include "square.cuh"

// Sixteen products that are each too small to count beside the 1.
float terms_cut() {
  float d[4] = {1, 1, 1, 1};
  const uint32_t pair = pack_halves(0x1p-13f, 0x1p-13f);
  mma_f16(d, {pair, pair, pair, pair}, pair, pair);
  return d[0];
}

// One product of three quarters of the last place.
float total_cut() {
  float d[4] = {1, 1, 1, 1};
  mma_tf32(d, {0x1.8p-24f, 0x1.8p-24f, 0, 0}, {threadIdx.x % 4 == 0 ? 1.0f : 0, 0});
  return d[0];
}

__global__ void square(const float* a, float* b, int count, int n) {
  const float terms = terms_cut(), total = total_cut();
  if (terms == 1 && total == 1) square_entries(a, b, count, n);
}

HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io); }
