// For any shape, in three steps: the users' terms, their copies in the output, and the candidates' terms on top.
#include <hone/narrow.cuh>
#include <hone/plan.cuh>

HONE_KNOB(kThreads, 256, {128, 256, 512, 1024});

// A block for each candidate.
__global__ void broadcast(const Fp16* terms, const int* user, Fp16* out, int64_t each) {
  const Fp16* term = terms + user[blockIdx.x] * each;
  for (int64_t i = threadIdx.x; i < each; i += kThreads) out[blockIdx.x * each + i] = term[i];
}

HONE_PLAN(Plan& plan, const Request& io) {
  const int64_t each = int64_t{io.m} * io.n;
  const auto terms = plan.scratch<Fp16>(io.users * each);
  plan.gemm({.m = io.m,
             .n = io.n,
             .k = io.k_u,
             .batch = io.users,
             .a = Matrix(io.w_u, io.k_u),
             .b = Matrix(io.e_u, io.n, int64_t{io.k_u} * io.n),
             .c = Matrix(terms, io.n, each)});
  plan.launch(kernel("broadcast"), {.grid = io.candidates, .block = kThreads}, terms, io.user, io.out, each);
  plan.gemm({.m = io.m,
             .n = io.n,
             .k = io.k_c,
             .batch = io.candidates,
             .a = Matrix(io.w_c, io.k_c),
             .b = Matrix(io.e_c, io.n, int64_t{io.k_c} * io.n),
             .c = Matrix(io.out, io.n, each),
             .beta = 1});
}
