// QR of any size by the textbook's blocked algorithm in FP64, which plain.cuh has.
#include "plain.cuh"

HONE_PLAN(Plan& plan, const QrExplicit& io) { plain::plan_qr<true>(plan, io.a, io.qt, io.rt, io.batch, io.m, io.n); }
