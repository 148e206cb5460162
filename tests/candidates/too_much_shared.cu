// Asks for more shared memory than a block can have, so its launch would fail at once.
#include "square.cuh"

__global__ void square(const float* a, float* b, int count, int n) { square_entries(a, b, count, n); }

HONE_PLAN(Plan& plan, const Square& io) {
  plan.launch(kernel("square"), {.grid = 1, .block = 64, .shared = 1 << 20}, io.a, io.b, entries(io), io.n);
}
