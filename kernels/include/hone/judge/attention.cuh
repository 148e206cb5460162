// For problem.cu: attention in FP32, with every score written out, so that it shares no trick with a fast kernel.
#pragma once

#include <hone/judge/rows.cuh>
#include <hone/reduce.cuh>

namespace hone {

// q is batch x heads x queries x dim, and k and v have `keys` rows for each head.
struct Attention {
  Buffer<const Bf16> q, k, v;
  int batch, heads, queries, keys, dim;
  bool causal = false;
  Buffer<const int> owners;  // if set: for each member of the batch, the one whose k and v it takes
  Buffer<const bool> kept;   // if set: for each head and 128 queries, whether they see each 128 keys

  int64_t rows() const { return int64_t{batch} * heads * queries; }
};

__global__ void gather_keys(const Bf16* k, const Bf16* v, const int* owners, bool has_owners, int heads, int first,
                            int64_t each, int64_t count, Bf16* keys, float* values) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const int64_t head = first + i / each, source = has_owners ? owners[head / heads] * heads + head % heads : head;
    keys[i] = k[source * each + i % each];
    values[i] = v[source * each + i % each];
  }
}

// A warp for each row.
__global__ void softmax_rows(float* scores, int queries, int keys, bool causal, const bool* kept, bool has_kept,
                             int first) {
  const int query = blockIdx.x % queries;
  const int64_t block = (first + blockIdx.x / queries) * int64_t{ceil_div(queries, 128)} + query / 128;
  float* row = scores + int64_t{blockIdx.x} * keys;
  float peak = -INFINITY;
  for (int j = threadIdx.x; j < keys; j += 32) {
    if ((causal && j > query) || (has_kept && !kept[block * ceil_div(keys, 128) + j / 128])) row[j] = -INFINITY;
    peak = fmaxf(peak, row[j]);
  }
  peak = warp_reduce(peak, Max());
  float total = 0;
  for (int j = threadIdx.x; j < keys; j += 32) total += expf(row[j] - peak);
  total = warp_reduce(total);
  for (int j = threadIdx.x; j < keys; j += 32) row[j] = expf(row[j] - peak) / total;
}

// Takes as many heads at a time as a gibibyte holds, and can serve several calls of the same sizes.
class AttentionReference {
 public:
  AttentionReference(Plan& plan, const Attention& a)
      : plan_(plan),
        at_once_(static_cast<int>(max(1.0, min(1.0 * a.batch * a.heads, 0x1p28 / a.keys / max(a.queries, 2 * a.dim))))),
        scores_(plan.scratch<float>(int64_t{at_once_} * a.queries * a.keys)),
        values_(plan.scratch<float>(int64_t{at_once_} * a.keys * a.dim)),
        keys_(plan.scratch<Bf16>(int64_t{at_once_} * a.keys * a.dim)) {}

  Buffer<float> operator()(const Attention& a) const {
    const auto out = plan_.scratch<float>(a.rows() * a.dim);
    const int64_t q_size = int64_t{a.queries} * a.dim, k_size = int64_t{a.keys} * a.dim;
    const Matrix scores(scores_, a.keys, int64_t{a.queries} * a.keys);
    const bool has_owners = a.owners.id >= 0, has_kept = a.kept.id >= 0;
    for (int first = 0; first < a.batch * a.heads; first += at_once_) {
      const int count = min(at_once_, a.batch * a.heads - first);
      plan_.launch(kernel("hone::gather_keys"), spread(count * k_size), a.k, a.v,
                   has_owners ? a.owners : a.q.as<const int>(), has_owners, a.heads, first, k_size, count * k_size,
                   keys_, values_);
      plan_.gemm({a.queries, a.keys, a.dim, count, Matrix(a.q + first * q_size, a.dim, q_size),
                  Matrix(keys_, a.dim, k_size).transposed(), scores, 1 / sqrt(1.0 * a.dim)});
      plan_.launch(kernel("hone::softmax_rows"), {.grid = count * a.queries, .block = 32}, scores_, a.queries, a.keys,
                   a.causal, has_kept ? a.kept : a.q.as<const bool>(), has_kept, first);
      plan_.gemm({a.queries, a.dim, a.keys, count, scores, Matrix(values_, a.dim, k_size),
                  Matrix(out + first * q_size, a.dim, q_size)});
    }
    return out;
  }

 private:
  Plan& plan_;
  int at_once_;
  Buffer<float> scores_, values_;
  Buffer<Bf16> keys_;
};

// For a kernel that rounds its weights and its result to BF16, each by up to 2^-8. It writes [overall, row].
inline void check_attention(Plan& plan, const Attention& a, Buffer<const Bf16> out, Buffer<double> residuals) {
  bound_rows(plan, compare_rows(plan, out, AttentionReference(plan, a)(a), a.rows(), a.dim), 4e-3, 1e-2, residuals);
}

}  // namespace hone
