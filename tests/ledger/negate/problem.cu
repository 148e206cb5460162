#include <hone/judge/elements.cuh>
#include <hone/judge/inputs.cuh>
#include <hone/problem.cuh>

HONE_GENERATE(Plan& plan, const VectorCase& io) { Inputs(plan, io.seed).normal(io.x, io.n); }

__global__ void sums_vanish(const float* x, const float* y, int n, double* share) {
  check_elements(n, share, [&](int64_t i) { return share_of(double{x[i]} + y[i], 1e-9); });
}

HONE_CHECK(Plan& plan, const VectorCheck& io) {
  clear(plan, io.residuals, 1);
  plan.launch(kernel("sums_vanish"), spread(io.n), io.x, io.y, io.n, io.residuals);
}
