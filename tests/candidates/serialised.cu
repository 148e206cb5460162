// Is right. A branch that it never takes touches the sums of a product in flight, so ptxas serialises the products.
#include <hone/wgmma.cuh>

#include "square.cuh"

__global__ void square(const float* a, float* b, int count, int n) {
  if (count > 0) return square_entries(a, b, count, n);
  float sums[32];
  const auto& tile = *dynamic_shared<Tile<Bf16, 64, 64>>();
  start_product(sums, tile, tile, false);
  sums[0] += *a;
  start_product(sums, tile, tile, true);
  wait_for_products<0>(sums);
  for (int i = 0; i < 32; ++i) b[i] = sums[i];
}

HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io); }
