// For any shape, without tensor cores. A thread has a query, and goes through its user's keys one by one.
#include <hone/attention_row.cuh>
#include <hone/plan.cuh>

HONE_KNOB(kThreads, 128, {32, 64, 128});

template <int kDim>
__global__ void attend(const Bf16* q, const Bf16* k, const Bf16* v, const int* user, Bf16* out, int64_t rows, int heads,
                       int queries, int keys) {
  const int64_t row = grid_thread(), head = row / queries;
  if (row >= rows) return;
  const int64_t first = (int64_t{user[head / heads]} * heads + head % heads) * keys;
  AttentionRow<kDim> attention(q + row * kDim);
  attention.attend(k, v, first, first + keys);
  attention.write(out + row * kDim);
}

HONE_PLAN(Plan& plan, const Request& io) {
  const int64_t rows = int64_t{io.candidates} * io.heads * io.queries;
  plan.launch(kernel("attend", io.dim), {.grid = ceil_div(rows, kThreads), .block = kThreads}, io.q, io.k, io.v,
              io.user, io.out, rows, io.heads, io.queries, io.keys);
}
