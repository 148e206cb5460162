// The judge's side of SwiGLU, in FP64.
#include <hone/judge/elements.cuh>
#include <hone/judge/inputs.cuh>
#include <hone/problem.cuh>

HONE_GENERATE(Plan& plan, const TokensCase& io) {
  Inputs(plan, io.seed)
      .normal(io.x, int64_t{2} * io.tokens * io.width, {.row = io.family == Family::scaled ? 2 * io.width : 0});
}

__global__ void compare(const Bf16* x, const Bf16* out, int64_t size, int width, double* share) {
  check_output(out, size, share, [&](int64_t i) {
    const Bf16* pair = x + i / width * 2 * width + i % width;
    const double wanted = exact(pair[0]) / (1 + exp(-exact(pair[0]))) * exact(pair[width]);
    return one_rounding(wanted, fabs(wanted));
  });
}

HONE_CHECK(Plan& plan, const TokensCheck& io) {
  const int64_t size = int64_t{io.tokens} * io.width;
  clear(plan, io.residuals, 1);
  plan.launch(kernel("compare"), spread(size), io.x, io.out, size, io.width, io.residuals);
}
