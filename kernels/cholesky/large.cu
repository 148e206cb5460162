// Cholesky of large matrices in small batches. large/solver.cuh maps the phases.
#include "large/solver.cuh"

HONE_PLAN(Plan& plan, const Cholesky& io) {
  if (!large::serves(plan, io)) return plan.decline();
  large::plan_cholesky(plan, io);
}
