#include <hone/plan.cuh>

HONE_PLAN(Plan& plan, const Layer& io) {
  const Matrix x(io.x, io.k), w(io.w, io.n), grad_y(io.grad_y, io.n);
  plan.gemm({.m = io.rows,
             .n = io.k,
             .k = io.n,
             .a = grad_y,
             .b = w.transposed(),
             .c = Matrix(io.grad_x, io.k),
             .compute = Compute::f64});
  plan.gemm({.m = io.k,
             .n = io.n,
             .k = io.rows,
             .a = x.transposed(),
             .b = grad_y,
             .c = Matrix(io.grad_w, io.n),
             .compute = Compute::f64});
}
