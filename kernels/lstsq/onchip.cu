// Least squares through the R of [A, b], for such matrices that fit one block's shared memory.
#include "augmented.cuh"
#include "onchip/plan.cuh"

HONE_PLAN(Plan& plan, const Lstsq& io) { plan_augmented(plan, io, onchip::plan_qr<false>); }
