// Cholesky factorization for n from 1 to 256, in one launch.
//
//   small/tiny.cuh     n up to 32: part of a warp for each matrix, which it reads, eliminates in registers, and writes.
//   small/blocked.cuh  Larger n: a block for each matrix, which updates, factors, solves and writes panel by panel.
#include <hone/plan.cuh>

#include "small/blocked.cuh"
#include "small/tiny.cuh"

HONE_PLAN(Plan& plan, const Cholesky& io) {
  if (io.n > small_cholesky::kLargestBlocked) return plan.decline();
  if (io.n > small_cholesky::kLargestTiny) return small_cholesky::plan_blocked(plan, io);
  small_cholesky::plan_tiny(plan, io);
}
