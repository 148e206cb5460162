// The judge's side of adaptive normalisation, in FP64.
#include <hone/judge/elements.cuh>
#include <hone/judge/inputs.cuh>
#include <hone/problem.cuh>

HONE_GENERATE(Plan& plan, const TokensCase& io) {
  Inputs inputs(plan, io.seed);
  inputs.normal(io.x, int64_t{io.tokens} * io.width, {.row = io.family == Family::scaled ? io.width : 0});
  inputs.normal(io.scale, io.width, {0.5});
  inputs.normal(io.shift, io.width, {0.5});
}

__global__ void measure_rows(const Bf16* x, double* roots, int tokens, int width) {
  for (int64_t row = grid_thread(); row < tokens; row += grid_threads()) {
    double squares = 0;
    for (int i = 0; i < width; ++i) squares += exact(x[row * width + i]) * exact(x[row * width + i]);
    roots[row] = sqrt(squares / width + 1e-6);
  }
}

__global__ void compare(const Bf16* x, const Bf16* scale, const Bf16* shift, const double* roots, const Bf16* out,
                        int64_t size, int width, double* share) {
  check_output(out, size, share, [&](int64_t i) {
    const double scaled = exact(x[i]) / roots[i / width] * (1 + exact(scale[i % width])),
                 offset = exact(shift[i % width]);
    return one_rounding(scaled + offset, fabs(scaled) + fabs(offset));
  });
}

HONE_CHECK(Plan& plan, const TokensCheck& io) {
  const int64_t size = int64_t{io.tokens} * io.width;
  const auto roots = plan.scratch<double>(io.tokens);
  clear(plan, io.residuals, 1);
  plan.launch(kernel("measure_rows"), spread(int64_t{8} * io.tokens), io.x, roots, io.tokens, io.width);
  plan.launch(kernel("compare"), spread(size), io.x, io.scale, io.shift, roots, io.out, size, io.width, io.residuals);
}
