// Writes to an address that nothing maps.
#include "square.cuh"

__global__ void square(const float* a, float* b, int count, int n) {
  *reinterpret_cast<volatile float*>(uintptr_t{8} * n) = 0;
}

HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io); }
