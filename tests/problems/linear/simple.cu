#include <hone/plan.cuh>

HONE_PLAN(Plan& plan, const Layer& io) {
  plan.gemm({.m = io.rows,
             .n = io.n,
             .k = io.k,
             .a = Matrix(io.x, io.k),
             .b = Matrix(io.w, io.n),
             .c = Matrix(io.y, io.n),
             .compute = Compute::f64});
}
