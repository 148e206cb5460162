// QR of matrices of 33 to 8,192 rows. formed/qr.cuh opens with a map of its phases.
#include "formed/qr.cuh"

HONE_PLAN(Plan& plan, const QrExplicit& io) {
  if (!formed::plan_qr<true>(plan, io.a, io.qt, io.rt, io.batch, io.m, io.n)) plan.decline();
}
