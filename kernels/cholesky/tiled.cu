// Batched Cholesky factorization for n from 129 to 4096. tiled/solver.cuh maps the phases.
#include "tiled/solver.cuh"

HONE_PLAN(Plan& plan, const Cholesky& io) {
  if (!tiled::serves(plan.device, io.n)) return plan.decline();
  tiled::factor(plan, io.a, io.l, io.info, io.batch, io.n);
}
