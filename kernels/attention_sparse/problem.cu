// Sparse attention's side of the judge. The bound is what the definition's own router loses on the same input.
#include <hone/judge/attention.cuh>
#include <hone/judge/inputs.cuh>
#include <hone/problem.cuh>

// A standard normal value that drifts along the sequence, and has forgotten itself after about `span` tokens.
inline float drift(const Random& random, int position, int span) {
  const float turn = 0.5f * (position % span) / span;
  return cospif(turn) * random[position / span].normal() + sinpif(turn) * random[position / span + 1].normal();
}

// Queries and keys share a drifting part, which gives neighbours a score of about kBoost. With `shuffled`, the keys'
// blocks are in a rotated order that depends on the head, so only a router that reads them can find the neighbours.
__global__ void draw_heads(Bf16* q, Bf16* k, Bf16* v, const uint64_t* seed, int64_t size, int sequence, int dim,
                           bool shuffled) {
  constexpr float kBoost = 8;
  const int span = max(sequence / 32, 16), whole = sequence / 128 * 128;
  const float shared = sqrtf(fminf(kBoost * rsqrtf(dim), 0.9f)), own = sqrtf(1 - shared * shared);
  for (int64_t i = grid_thread(); i < size; i += grid_threads()) {
    const Random head = Random{*seed}[i / dim / sequence], column = head[1 + i % dim];
    const int position = i / dim % sequence;
    const int source = shuffled && position < whole ? (position + 128 * head[0].below(whole / 128)) % whole : position;
    q[i] = shared * drift(column[0], position, span) + own * column[1][position].normal();
    k[i] = shared * drift(column[0], source, span) + own * column[2][source].normal();
    v[i] = 0.8f * drift(column[3], source, span) + 0.6f * column[4][source].normal();
  }
}

HONE_GENERATE(Plan& plan, const HeadsCase& io) {
  const int64_t size = int64_t{io.batch} * io.heads * io.sequence * io.dim;
  plan.launch(kernel("draw_heads"), spread(size), io.q, io.k, io.v, io.seed, size, io.sequence, io.dim,
              io.family == Family::shuffled);
}

__global__ void average_blocks(const Bf16* x, double* means, int64_t count, int sequence, int dim) {
  const int blocks = ceil_div(sequence, 128);
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const int first = i / dim % blocks * 128, rows = min(128, sequence - first);
    const Bf16* column = x + (i / dim / blocks * sequence + first) * dim + i % dim;
    double sum = 0;
    for (int row = 0; row < rows; ++row) sum += static_cast<float>(column[row * dim]);
    means[i] = sum / rows;
  }
}

__global__ void keep_best(const double* scores, bool* kept, int64_t count, int blocks, int wanted) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    int better = 0;
    for (int64_t j = i - i % blocks; j < i - i % blocks + blocks; ++j)
      better += scores[j] > scores[i] || (scores[j] == scores[i] && j < i);
    kept[i] = better < wanted;
  }
}

Buffer<bool> route_exactly(Plan& plan, const HeadsCheck& io) {
  const int heads = io.batch * io.heads, blocks = ceil_div(io.sequence, 128);
  const int64_t each = int64_t{blocks} * io.dim, pairs = int64_t{heads} * blocks * blocks;
  const auto of_q = plan.scratch<double>(heads * each), of_k = plan.scratch<double>(heads * each),
             scores = plan.scratch<double>(pairs);
  const auto kept = plan.scratch<bool>(pairs);
  plan.launch(kernel("average_blocks"), spread(8 * heads * each), io.q, of_q, heads * each, io.sequence, io.dim);
  plan.launch(kernel("average_blocks"), spread(8 * heads * each), io.k, of_k, heads * each, io.sequence, io.dim);
  plan.gemm({blocks, blocks, io.dim, heads, Matrix(of_q, io.dim, each), Matrix(of_k, io.dim, each).transposed(),
             Matrix(scores, blocks, pairs / heads), 1, 0, Compute::f64});
  plan.launch(kernel("keep_best"), spread(pairs), scores, kept, pairs, blocks, ceil_div(blocks * io.percent, 100));
  return kept;
}

__global__ void grade(const double* found, const double* own, double* residuals) {
  const RowErrors &errors = RowErrors::at(found), &allowed = RowErrors::at(own);
  residuals[0] = share_of(errors.overall(), 1.05 * allowed.overall() + 4e-3);
  residuals[1] = share_of(errors.worst_row, 1.25 * allowed.worst_row + 1e-2);
  residuals[2] = errors.overall();
}

HONE_CHECK(Plan& plan, const HeadsCheck& io) {
  const Attention dense{io.q, io.k, io.v, io.batch, io.heads, io.sequence, io.sequence, io.dim};
  Attention sparse = dense;
  sparse.kept = route_exactly(plan, io);
  const AttentionReference reference(plan, dense);
  const auto wanted = reference(dense);
  const auto found = compare_rows(plan, io.out, wanted, dense.rows(), io.dim);
  const auto own = compare_rows(plan, reference(sparse), wanted, dense.rows(), io.dim);
  plan.launch(kernel("grade"), {}, found, own, io.residuals);
}
