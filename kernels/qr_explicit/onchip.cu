// QR of matrices that fit one block's shared memory. onchip/plan.cuh opens with a map of its phases.
#include "onchip/plan.cuh"

HONE_PLAN(Plan& plan, const QrExplicit& io) {
  if (!onchip::plan_qr<true>(plan, io.a, io.qt, io.rt, io.batch, io.m, io.n)) plan.decline();
}
