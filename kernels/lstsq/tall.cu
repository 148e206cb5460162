// Least squares through the R of [A, b], for such matrices with at least twice as many rows as columns.
#include "augmented.cuh"
#include "tall/plan.cuh"

HONE_PLAN(Plan& plan, const Lstsq& io) { plan_augmented(plan, io, tall::plan_qr<false>); }
