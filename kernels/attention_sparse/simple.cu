// Sparse attention for any shape, without tensor cores. After the router, a thread has a query, and goes through the
// keys of its block's choice one by one.
#include <hone/attention_row.cuh>

#include "router.cuh"

HONE_KNOB(kThreads, 128, {32, 64, 128});

template <int kDim>
__global__ void attend(const Bf16* q, const Bf16* k, const Bf16* v, const int* chosen, Bf16* out, int64_t rows,
                       int sequence, int kept) {
  const int64_t row = grid_thread(), head = row / sequence;
  if (row >= rows) return;
  chosen += (head * ceil_div(sequence, kBlock) + row % sequence / kBlock) * kept;
  AttentionRow<kDim> attention(q + row * kDim);
  for (int i = 0; i < kept; ++i) {
    const int first = chosen[i] * kBlock;
    attention.attend(k, v, head * sequence + first, head * sequence + min(first + kBlock, sequence));
  }
  attention.write(out + row * kDim);
}

HONE_PLAN(Plan& plan, const Heads& io) {
  const Routes routes = route(plan, io);
  const int64_t rows = int64_t{io.batch} * io.heads * io.sequence;
  plan.launch(kernel("attend", io.dim), {.grid = ceil_div(rows, kThreads), .block = kThreads}, io.q, io.k, io.v,
              routes.chosen, io.out, rows, io.sequence, routes.kept);
}
