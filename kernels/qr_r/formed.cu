// R of matrices of 33 to 8,192 rows: the kernel of qr_explicit, without its work on Q.
#include "formed/qr.cuh"

HONE_PLAN(Plan& plan, const QrR& io) {
  if (!formed::plan_qr<false>(plan, io.a, {}, io.rt, io.batch, io.m, io.n)) plan.decline();
}
