#include <hone/judge/elements.cuh>
#include <hone/judge/inputs.cuh>
#include <hone/problem.cuh>

HONE_GENERATE(Plan& plan, const RowsCase& io) { Inputs(plan, io.seed).normal(io.x, io.rows * io.width); }

__global__ void compare(const float* x, const float* out, const float* limit, int rows, int width, double* shares) {
  check_output(out, rows * width, shares, [&](int64_t i) {
    const float* row = x + i / width * width;
    double top = row[0], sum = 0;
    for (int j = 0; j < width; ++j) top = fmax(top, double{row[j]});
    for (int j = 0; j < width; ++j) sum += exp(row[j] - top);
    const double wanted = x[i] - top - log(sum);
    return Expected{wanted, 1e-5 * (1 + fabs(wanted))};
  });
  check_output(limit, rows, shares + 1, [](int64_t) { return Expected{-INFINITY, 0}; });
}

HONE_CHECK(Plan& plan, const RowsCheck& io) {
  clear(plan, io.residuals, 2);
  plan.launch(kernel("compare"), {.block = 32}, io.x, io.out, io.limit, io.rows, io.width, io.residuals);
}
