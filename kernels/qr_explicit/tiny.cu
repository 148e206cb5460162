// QR of matrices of up to 64 x 32. tiny/qr.cuh opens with a map of its phases.
#include "tiny/qr.cuh"

HONE_PLAN(Plan& plan, const QrExplicit& io) {
  if (!tiny::plan_qr<true>(plan, io.a, io.qt, io.rt, io.batch, io.m, io.n)) plan.decline();
}
