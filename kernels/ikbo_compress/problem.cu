// The judge's side of compression with in-kernel broadcast. The reference keeps both terms in FP32.
#include <hone/judge/inputs.cuh>
#include <hone/judge/rows.cuh>
#include <hone/problem.cuh>

HONE_GENERATE(Plan& plan, const RequestCase& io) {
  const Normal weights{rsqrtf(io.k_c + io.k_u)};
  Inputs inputs(plan, io.seed);
  inputs.normal(io.w_c, int64_t{io.m} * io.k_c, weights);
  inputs.normal(io.w_u, int64_t{io.m} * io.k_u, weights);
  inputs.normal(io.e_c, int64_t{io.candidates} * io.k_c * io.n);
  inputs.normal(io.e_u, int64_t{io.users} * io.k_u * io.n);
  inputs.users(io.user, io.candidates, io.users, io.family == Family::even);
}

__global__ void broadcast(const float* terms, const int* user, float* to, int64_t each, int64_t count) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) to[i] = terms[user[i / each] * each + i % each];
}

HONE_CHECK(Plan& plan, const RequestCheck& io) {
  const int64_t each = int64_t{io.m} * io.n, count = io.candidates * each;
  const auto terms = plan.scratch<float>(io.users * each), wanted = plan.scratch<float>(count);
  plan.gemm({io.m, io.n, io.k_u, io.users, Matrix(io.w_u, io.k_u), Matrix(io.e_u, io.n, int64_t{io.k_u} * io.n),
             Matrix(terms, io.n, each)});
  plan.launch(kernel("broadcast"), spread(count), terms, io.user, wanted, each, count);
  plan.gemm({io.m, io.n, io.k_c, io.candidates, Matrix(io.w_c, io.k_c), Matrix(io.e_c, io.n, int64_t{io.k_c} * io.n),
             Matrix(wanted, io.n, each), 1, 1});
  bound_rows(plan, compare_rows(plan, io.out, wanted, count / io.n, io.n), 1e-3, 4e-3, io.residuals);
}
