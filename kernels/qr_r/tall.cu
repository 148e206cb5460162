// R of matrices with at least twice as many rows as columns: the kernel of qr_explicit, without its work on Q.
#include "tall/plan.cuh"

HONE_PLAN(Plan& plan, const QrR& io) {
  if (!tall::plan_qr<false>(plan, io.a, {}, io.rt, io.batch, io.m, io.n)) plan.decline();
}
