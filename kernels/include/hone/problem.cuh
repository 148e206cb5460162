// For problem.cu. A problem's generator and checker are plans, like a candidate.
//
//   HONE_GENERATE(Plan& plan, const QrCase& io)   fills the inputs from io.family, the parameters and *io.seed
//   HONE_CHECK(Plan& plan, const QrCheck& io)     writes each of io.residuals as a share of its bound at io.accuracy
#pragma once

#include <hone/inspect.cuh>
#include <hone/plan.cuh>

using namespace hone::problem;  // the families, the tiers and the two structs, from hone/io.cuh

#define HONE_GENERATE inline __device__ void hone_generate
#define HONE_CHECK inline __device__ void hone_check
