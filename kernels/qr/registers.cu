// Householder QR for n = 32, with one block for each matrix, the matrix in registers, and two reflectors for each
// barrier.
//
// Four neighbouring lanes share a column, with interleaved rows. A round publishes two pivot columns p and q, and takes
// all its dot products at once. The second reflector's follow from them, since the first keeps dot products. That
// cancels where q is nearly parallel to p, so the loss is summed. A matrix that lost too much, or whose squares left a
// safe range, is done again with scaled columns and one reflector at a time.
//
// After a group of four reflectors each lane's top register is final: it is written out and the others move up. So the
// loops stay small, which counts when the code is cold, and every register index is static.
#include <hone/math.cuh>
#include <hone/memory.cuh>
#include <hone/opaque.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>

#include <hone/approximate.cuh>

constexpr int kSize = 32, kLanes = 4, kRows = kSize / kLanes;
constexpr float kNegligible = 1e-30f;  // a squared tail, beside entries of about 1: its reflector is the identity
constexpr float kRange = 1e14f;        // of the pivots' squares, either way, so that products of two stay normal
constexpr float kMostLoss = 80;        // of the sum of 1 / sin^2 between p and q, by which rounding errors grow

using Rows = Vector<float, kRows>;

// A pair of pivot columns in shared memory. Each round has its own, so one barrier a round is enough.
struct PivotPair {
  Vector<float, 4> rows[kRows / 4][2][kLanes];
  Vector<float, 4> tops[kLanes / 2];  // each lane's top register again, with the two columns side by side
};

template <typename T>
__forceinline__ T* held_in_register(T* shared) {
  return shuffled_shared(shared, threadIdx.x);
}

// One predicated store. The compiler would branch around it, or split it into four.
__forceinline__ void store_shared_if(bool wanted, Vector<float, 4>* to, const Vector<float, 4>& v) {
#ifdef HONE_EMULATOR
  if (wanted) *to = v;
#else
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.shared.v4.f32 [%1], {%2,%3,%4,%5}; }" ::"r"(int{wanted}),
               "r"(shared_address(to)), "f"(v[0]), "f"(v[1]), "f"(v[2]), "f"(v[3])
               : "memory");
#endif
}

// Over the lanes of a column, with the first entries last, since they are the last to be ready.
template <int kLive>
__forceinline__ float column_dot(const Rows& a, const Rows& b) {
  float sum = a[kLive - 1] * b[kLive - 1];
#pragma unroll
  for (int i = kLive - 2; i >= 0; --i) sum = fmaf(a[i], b[i], sum);
  return warp_reduce<kLanes>(sum);
}

// A lane's part of a column. Only the first kLive registers of x still hold rows.
struct ColumnPart {
  PivotPair* pairs;
  Vector<float, 4>* own_rows;  // these two are where this lane publishes
  float* own_top;
  float* out;  // this lane's first entry of h
  int column, part;
  Rows x;
  float r = 0;                                         // the entry of R in the top register's row
  float inverse = 0;                                   // v is x times this
  float squares = 0;                                   // of this lane's finished entries of v
  float loss = 0, least_square = 1, total_square = 0;  // of the pivots in paired rounds

  // Publishes the pair that has column j, from register kFirst on.
  template <int kLive, int kFirst>
  __forceinline__ void publish(int j) {
    const bool is_pivot = column >> 1 == j >> 1;
#pragma unroll
    for (int i = 0; i < kLive; i += 4) {
      Vector<float, 4> four;
#pragma unroll
      for (int k = 0; k < 4; ++k) four[k] = i + k + kFirst < kLive ? x[i + k + kFirst] : 0;
      store_shared_if(is_pivot, own_rows + i / 4 * 2 * kLanes, four);
    }
    if (is_pivot) *own_top = x[kFirst];
  }

  template <int kLive>
  __forceinline__ Rows fetch(const PivotPair& pair, int which) const {
    Rows v = {};
#pragma unroll
    for (int i = 0; i < kLive; i += 4) {
      const Vector<float, 4> four = pair.rows[i / 4][which][part];
#pragma unroll
      for (int k = 0; k < 4; ++k) v[i + k] = four[k];
    }
    return v;
  }

  // Applies the reflectors whose diagonal entries are in lanes kTurn and kTurn + 1, and publishes the next two pivots.
  template <int kLive, int kTurn>
  __forceinline__ void reflect_pair(int group) {
    const int j = group * kLanes + kTurn;
    const float x1 = __shfl_sync(kFullWarp, x[0], kTurn, kLanes), x2 = __shfl_sync(kFullWarp, x[0], kTurn + 1, kLanes);
    const PivotPair& pair = pairs[2 * group + kTurn / 2];
    __syncthreads();
    Rows p = fetch<kLive>(pair, 0), q = fetch<kLive>(pair, 1);
    const Vector<float, 4> tops = pair.tops[kTurn / 2];
    const float p1 = tops[0], q1 = tops[1], p2 = tops[2], q2 = tops[3];
    if (kTurn > 0 && part < kTurn) p[0] = q[0] = 0;
    const float pp = column_dot<kLive>(p, p), pq = column_dot<kLive>(p, q), px = column_dot<kLive>(p, x);
    const float qq = column_dot<kLive>(q, q), qx = column_dot<kLive>(q, x);

    // A root is -1 over R's diagonal entry, and a head is the first entry of a reflector before it is scaled to 1.
    const float both = pp * qq, determinant = fmaf(-pq, pq, both), determinant_root = quick_inverse_root(determinant);
    const float size1 = quick_inverse_root(pp), root1 = copysignf(size1, p1);
    const float head1 = fmaf(pp, root1, p1), inverse1 = quick_inverse(head1);
    const float q_move = fmaf(pq, root1, q1), x_move = fmaf(px, root1, x1);
    // alpha2 and head2 are times head1, so that they need not wait for inverse1.
    const float alpha2 = fmaf(q2, head1, -q_move * p2), signed_root = copysignf(determinant_root, alpha2 * head1);
    const float head2 = fmaf(determinant * size1 * head1, signed_root, alpha2);
    const float inverse2 = quick_inverse(head2) * head1, root2 = pp * size1 * signed_root;

    const float r1 = -px * root1, r2 = -fmaf(pq * root1, r1, qx) * root2;
    const float weight1 = column > j ? x_move * inverse1 : 0, moved2 = fmaf(-weight1, p2, x2);
    const float weight2 = column > j + 1 ? (moved2 - r2) * inverse2 : 0;
    const float of_p = fmaf(weight2, q_move * inverse1, -weight1);
#pragma unroll
    for (int i = 0; i < kLive; ++i) x[i] = fmaf(of_p, p[i], fmaf(-weight2, q[i], x[i]));
    publish<kLive, kTurn / 2>(j + 2);

    const bool last = kLive < kRows && kTurn > 0 && j == kSize - 2;  // the last column needs no reflector
    if (!last) loss = fmaf(both * determinant_root, determinant_root, loss);
    least_square = fminf(least_square, fminf(pp, qq)), total_square += pp + qq;
    if (part == kTurn) r = r1;
    if (part == kTurn + 1) r = last ? moved2 : r2;
    if (column == j) inverse = inverse1;
    if (column == j + 1) inverse = inverse2;
  }

  // Writes a group's four rows, and moves the others up.
  template <int kLive>
  __forceinline__ void retire(int group, float unscale) {
    const bool below = group * kLanes + part > column;
    const float entry = below ? x[0] * inverse : r * unscale;
    out[group * kLanes * kSize] = entry;
    if (below) squares = fmaf(entry, entry, squares);
#pragma unroll
    for (int i = 0; i < kLive; ++i) x[i] = i + 1 < kLive ? x[i + 1] : 0;
  }

  template <int kLive>
  __forceinline__ void factor_paired(int from_group, int to_group) {
#pragma unroll 1
    for (int group = from_group; group < to_group; ++group) {
      reflect_pair<kLive, 0>(group);
      reflect_pair<kLive, 2>(group);
      retire<kLive>(group, 1);
    }
  }

  // The same in every thread of the block, and false after a NaN or an overflow.
  __forceinline__ bool is_accurate() const {
    return loss < kMostLoss && least_square > 1 / kRange && total_square < kRange;
  }

  // Plain Householder, which is right for any matrix.
  __forceinline__ void factor_singly() {
    float largest = 0;
#pragma unroll
    for (int i = 0; i < kRows; ++i) largest = fmaxf(largest, fabsf(x[i]));
    const auto [scale, unscale] = normalizer(warp_reduce<kLanes>(largest, Max()));
#pragma unroll
    for (int i = 0; i < kRows; ++i) x[i] *= scale;

#pragma unroll 1
    for (int j = 0; j < kSize; ++j) {
      const int turn = j % kLanes;
      __syncthreads();
      publish<kRows, 0>(j);
      __syncthreads();
      Rows v = fetch<kRows>(pairs[j / 2], j % 2);
      const float alpha = __shfl_sync(kFullWarp, v[0], turn, kLanes);
      v[0] = part > turn ? v[0] : 0;
      const float tail = column_dot<kRows>(v, v);
      const bool reflects = !(tail <= kNegligible);  // so that a NaN reaches R
      const float square = fmaf(alpha, alpha, tail), root = copysignf(quick_inverse_root(square), alpha);
      const float head = reflects ? fmaf(square, root, alpha) : 0, to_one = reflects ? quick_inverse(head) : 0;
      v[0] = part == turn ? head : v[0];
      const float weight = column_dot<kRows>(v, x) * (reflects && column > j ? root * to_one : 0);
#pragma unroll
      for (int i = 0; i < kRows; ++i) x[i] = fmaf(-weight, v[i], x[i]);
      if (part == turn) r = column == j && reflects ? -square * root : x[0];
      if (column == j) inverse = to_one;
      if (turn == kLanes - 1) retire<kRows>(j / kLanes, unscale);
    }
  }

  // The tau that makes the stored v a reflector.
  __forceinline__ float fitted_tau() const {
    const float fitted = 2 * quick_inverse(1 + warp_reduce<kLanes>(squares));
    return inverse != 0 && column < kSize - 1 ? fitted : 0;
  }
};

__global__ __launch_bounds__(kSize* kLanes, 1) void factor_in_pairs(const float* __restrict__ a, float* __restrict__ h,
                                                                    float* __restrict__ tau) {
  __shared__ PivotPair pairs[kSize / 2];
  const int column = threadIdx.x / kLanes, part = threadIdx.x % kLanes;
  const int64_t first = int64_t{blockIdx.x} * kSize * kSize + (part * kSize + column);
  float* const own_tau = tau + int64_t{blockIdx.x} * kSize + column;

  Rows input;
#pragma unroll
  for (int i = 0; i < kRows; ++i) input[i] = a[first + i * kLanes * kSize];
  Vector<float, 4>* const own_rows = held_in_register(&pairs[column / 2].rows[0][column % 2][part]);
  float* const own_top = held_in_register(&pairs[column / 2].tops[part / 2][part % 2 * 2 + column % 2]);
  ColumnPart paired{pairs, own_rows, own_top, h + first, column, part, input}, single = paired;

  paired.publish<kRows, 0>(0);
  paired.factor_paired<kRows>(0, kRows / 2);
  paired.factor_paired<kRows / 2>(kRows / 2, kRows);
  const float paired_tau = paired.fitted_tau();
  if (part == 0) *own_tau = paired_tau;
  if (__all_sync(kFullWarp, paired.is_accurate())) return;

  single.factor_singly();
  const float single_tau = single.fitted_tau();
  if (part == 0) *own_tau = single_tau;
}

HONE_PLAN(Plan& plan, const Qr& io) {
  if (io.n != kSize) return plan.decline();
  plan.launch(kernel("factor_in_pairs"), {.grid = io.batch, .block = kSize * kLanes}, io.a, io.h, io.tau);
}
