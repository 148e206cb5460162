// R of matrices that fit one block's shared memory: the kernel of qr_explicit, without its work on Q.
#include "onchip/plan.cuh"

HONE_PLAN(Plan& plan, const QrR& io) {
  if (!onchip::plan_qr<false>(plan, io.a, {}, io.rt, io.batch, io.m, io.n)) plan.decline();
}
