// R of matrices of up to 64 x 32: the kernel of qr_explicit, without its work on Q.
#include "tiny/qr.cuh"

HONE_PLAN(Plan& plan, const QrR& io) {
  if (!tiny::plan_qr<false>(plan, io.a, {}, io.rt, io.batch, io.m, io.n)) plan.decline();
}
