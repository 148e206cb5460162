// Left-looking Householder QR in one grid, for n from 33 to 8,192. strips/grid.cuh opens with a map of its phases.
#include "strips/grid.cuh"

HONE_PLAN(Plan& plan, const Qr& io) { plan_strips(plan, io.a, io.h, io.tau, io.batch, io.n); }
