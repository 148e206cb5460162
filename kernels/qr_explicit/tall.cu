// QR of matrices with at least twice as many rows as columns. tall/plan.cuh opens with a map of its phases.
#include "tall/plan.cuh"

HONE_PLAN(Plan& plan, const QrExplicit& io) {
  if (!tall::plan_qr<true>(plan, io.a, io.qt, io.rt, io.batch, io.m, io.n)) plan.decline();
}
