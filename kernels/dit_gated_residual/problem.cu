// The judge's side of the gated residual, in FP64.
#include <hone/judge/elements.cuh>
#include <hone/judge/inputs.cuh>
#include <hone/problem.cuh>

HONE_GENERATE(Plan& plan, const TokensCase& io) {
  const Normal law{.row = io.family == Family::scaled ? io.width : 0};
  Inputs inputs(plan, io.seed);
  inputs.normal(io.x, int64_t{io.tokens} * io.width, law);
  inputs.normal(io.y, int64_t{io.tokens} * io.width, law);
  inputs.normal(io.gate, io.width);
}

__global__ void compare(const Bf16* x, const Bf16* y, const Bf16* gate, const Bf16* out, int64_t size, int width,
                        double* share) {
  check_output(out, size, share, [&](int64_t i) {
    const double gated = exact(gate[i % width]) * exact(y[i]);
    return one_rounding(exact(x[i]) + gated, fabs(exact(x[i])) + fabs(gated));
  });
}

HONE_CHECK(Plan& plan, const TokensCheck& io) {
  const int64_t size = int64_t{io.tokens} * io.width;
  clear(plan, io.residuals, 1);
  plan.launch(kernel("compare"), spread(size), io.x, io.y, io.gate, io.out, size, io.width, io.residuals);
}
