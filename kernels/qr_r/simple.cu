// R of any size by the textbook's blocked algorithm in FP64, which plain.cuh has.
#include "plain.cuh"

HONE_PLAN(Plan& plan, const QrR& io) { plain::plan_qr<false>(plan, io.a, {}, io.rt, io.batch, io.m, io.n); }
