// Attention's side of the judge.
#include <hone/judge/attention.cuh>
#include <hone/judge/inputs.cuh>
#include <hone/problem.cuh>

HONE_GENERATE(Plan& plan, const HeadsCase& io) {
  const int64_t size = int64_t{io.batch} * io.heads * io.sequence * io.dim;
  const float deviation = io.family == Family::peaked ? 5 : 1, mean = io.family == Family::negative ? 4 : 0;
  Inputs inputs(plan, io.seed);
  inputs.normal(io.q, size, {deviation, mean});
  inputs.normal(io.k, size, {deviation, -mean});
  inputs.normal(io.v, size);
}

HONE_CHECK(Plan& plan, const HeadsCheck& io) {
  check_attention(plan, {io.q, io.k, io.v, io.batch, io.heads, io.sequence, io.sequence, io.dim, io.causal != 0},
                  io.out, io.residuals);
}
