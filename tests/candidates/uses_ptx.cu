// Is right, with an instruction that only a GPU knows.
#include "square.cuh"

__global__ void square(const float* a, float* b, int count, int n) {
  asm volatile("membar.cta;");
  square_entries(a, b, count, n);
}

HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io); }
