// What the inputs are, and what a kernel must compute.
#include <hone/judge/elements.cuh>
#include <hone/judge/inputs.cuh>
#include <hone/problem.cuh>

HONE_GENERATE(Plan& plan, const ExampleCase& io) {
  Inputs inputs(plan, io.seed);
  inputs.normal(io.x, int64_t{io.rows} * io.width);
  inputs.normal(io.bias, io.width);
}

__global__ void compare(const float* x, const float* bias, const float* out, int64_t size, int width, double* share) {
  check_output(out, size, share, [&](int64_t i) {
    const double wanted = 2 * fmax(double{x[i]} + bias[i % width], 0.0);
    return Expected{wanted, 1e-6 + 1e-5 * wanted};
  });
}

HONE_CHECK(Plan& plan, const ExampleCheck& io) {
  const int64_t size = int64_t{io.rows} * io.width;
  clear(plan, io.residuals, 1);
  plan.launch(kernel("compare"), spread(size), io.x, io.bias, io.out, size, io.width, io.residuals);
}
