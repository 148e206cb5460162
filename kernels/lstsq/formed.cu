// Least squares through the R of [A, b], for such matrices of 33 to 8,192 rows.
#include "augmented.cuh"
#include "formed/qr.cuh"

HONE_PLAN(Plan& plan, const Lstsq& io) { plan_augmented(plan, io, formed::plan_qr<false>); }
