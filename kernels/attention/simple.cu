// Attention for any shape, without tensor cores. A thread has a query, and goes through the keys one by one.
#include <hone/attention_row.cuh>
#include <hone/plan.cuh>

HONE_KNOB(kThreads, 128, {32, 64, 128});

template <int kDim>
__global__ void attend(const Bf16* q, const Bf16* k, const Bf16* v, Bf16* out, int64_t rows, int sequence,
                       bool causal) {
  const int64_t row = grid_thread(), first = row - row % sequence;
  if (row >= rows) return;
  AttentionRow<kDim> attention(q + row * kDim);
  attention.attend(k, v, first, causal ? row + 1 : first + sequence);
  attention.write(out + row * kDim);
}

HONE_PLAN(Plan& plan, const Heads& io) {
  const int64_t rows = int64_t{io.batch} * io.heads * io.sequence;
  plan.launch(kernel("attend", io.dim), {.grid = ceil_div(rows, kThreads), .block = kThreads}, io.q, io.k, io.v, io.out,
              rows, io.sequence, io.causal);
}
