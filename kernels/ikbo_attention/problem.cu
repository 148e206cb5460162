// The judge's side of attention with in-kernel broadcast. The reference does make each candidate's copy.
#include <hone/judge/attention.cuh>
#include <hone/judge/inputs.cuh>
#include <hone/problem.cuh>

HONE_GENERATE(Plan& plan, const RequestCase& io) {
  const int64_t history = int64_t{io.users} * io.heads * io.keys * io.dim;
  Inputs inputs(plan, io.seed);
  inputs.normal(io.q, int64_t{io.candidates} * io.heads * io.queries * io.dim);
  inputs.normal(io.k, history);
  inputs.normal(io.v, history);
  inputs.users(io.user, io.candidates, io.users, io.family == Family::even);
}

HONE_CHECK(Plan& plan, const RequestCheck& io) {
  check_attention(plan, {io.q, io.k, io.v, io.candidates, io.heads, io.queries, io.keys, io.dim, false, io.user},
                  io.out, io.residuals);
}
