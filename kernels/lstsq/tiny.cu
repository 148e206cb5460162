// Least squares through the R of [A, b], for such matrices of up to 64 x 32.
#include "augmented.cuh"
#include "tiny/qr.cuh"

HONE_PLAN(Plan& plan, const Lstsq& io) { plan_augmented(plan, io, tiny::plan_qr<false>); }
