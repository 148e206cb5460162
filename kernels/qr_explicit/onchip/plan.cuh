// Batched QR of matrices that fit one block's shared memory, with min(m, n) <= 128 and m <= 32,768. It takes one launch
// and no scratch. A block has one matrix, which two may share in a small batch. There are two ways to factor it.
//
// The Gram way (gram.cuh) is tried first on tall matrices of 17 to 32 columns. It has two warps and these phases:
//   gram       both load A and sum A'A in FP64 (tiles.cuh)
//   cholesky   one makes R and its inverse X, and measures the condition number (cholesky.cuh)
//   signs      the other follows it, and finds LAPACK's signs (signs.cuh)
//   verdict    if either has a doubt, the block starts again on the Householder way
//   write      R, and Q = A X
//
// The Householder way (householder.cuh) takes any matrix. It starts with
//   fill       the block copies A into shared memory, by columns (board.cuh)
// and then each team of threads (team.cuh) takes strips of columns into registers, and goes through
//   scale            each column by a power of two
//   reflect          by the reflectors of the strips on the left, each as soon as it is ready
//   make reflectors  of its own columns, which it leaves in shared memory (raw_reflector.cuh)
//   write R          with the norms of A's columns
//   form Q, write Q  from a strip of the identity
#pragma once

#include <hone/plan.cuh>

#include "onchip/gram.cuh"
#include "onchip/householder.cuh"

namespace onchip {

template <int kLanes, int kChunks, int kSlots>
__global__ void __launch_bounds__(32 * kMostWarps)
    qr_by_reflectors(const float* a, float* qt, float* rt, int m, int n, bool with_q, int team_warps) {
  factor_by_reflectors<kLanes, kChunks, kSlots>(Job(a, qt, rt, m, n, with_q), team_warps);
}

template <int kLanes, int kChunks, int kSlots>
__global__ void __launch_bounds__(kGramThreads, 6)
    qr_by_gram(const float* a, float* qt, float* rt, int m, int n, bool with_q, int team_warps, int ahead) {
  const Job job(a, qt, rt, m, n, with_q);
  if (!try_gram(job, ahead)) factor_by_reflectors<kLanes, kChunks, kSlots>(job, team_warps);
}

// How a team holds a strip of m rows: see Strip.
struct Layout {
  int lanes, chunks, slots, team_warps = 1;

  static Layout of(int m) {
    if (m <= 32) return {4, 2, 2};
    if (m <= 64) return {4, 4, 2};
    if (m <= 128) return {8, 4, 2};
    if (m <= 256) return {16, 4, 4};
    if (m <= 512) return {32, 4, 4};
    if (m <= 512 * kMostWarps) return {kManyWarps, 4, 4, ceil_div(m, 512)};
    return {kManyWarps, 16, 1, ceil_div(m, 2048)};
  }

  int strip_width() const { return slots * (lanes == kManyWarps ? 1 : 32 / lanes); }
};

// `qt` (batch x k x m) gets Q's transpose and `rt` (batch x n x k) R's. Without kWithQ, `qt` is not used.
// Returns false, having planned nothing, for a shape that it does not serve.
template <bool kWithQ>
bool plan_qr(Plan& plan, Buffer<const float> a, Buffer<float> qt, Buffer<float> rt, int batch, int m, int n) {
  const int multiprocessors = plan.device.multiprocessors, shared_bytes = plan.device.shared_bytes;
  if (min(m, n) < 1 || min(m, n) > kMostReflectors || m > 2048 * kMostWarps) return false;
  if (Board::bytes(m, n) > shared_bytes) return false;
  if (batch == 0) return true;
  const int board_bytes = static_cast<int>(Board::bytes(m, n));
  const Layout layout = Layout::of(m);
  const Buffer<float> qt_or_any = kWithQ ? qt : rt;

  const int both_bytes = max(gram_bytes(m), board_bytes);
  if (n > 16 && n <= kGramColumns && m > 64 && 32 * layout.team_warps <= kGramThreads && both_bytes <= shared_bytes) {
    const int half_a_wave = multiprocessors * (shared_bytes / both_bytes) / 2;
    plan.launch(kernel("onchip::qr_by_gram", layout.lanes, layout.chunks, layout.slots),
                {.grid = batch, .block = kGramThreads, .shared = both_bytes}, a, qt_or_any, rt, m, n, kWithQ,
                layout.team_warps, half_a_wave);
    return true;
  }

  // The teams of a block wait for each other. So a multiprocessor gets as many blocks as it can, with fewer teams.
  const int blocks = min(shared_bytes / board_bytes, ceil_div(batch, multiprocessors));
  const int warps = static_cast<int>(ceil_pow2(ceil_div(kMostWarps, blocks)));
  const int teams = min(ceil_div(n, layout.strip_width()), max(warps / layout.team_warps, 1));
  const bool twins = kWithQ && 2 * batch <= multiprocessors && teams > kMostWarps / 2;
  plan.launch(kernel("onchip::qr_by_reflectors", layout.lanes, layout.chunks, layout.slots),
              {.grid = {batch, twins ? 2 : 1}, .block = 32 * teams * layout.team_warps, .shared = board_bytes}, a,
              qt_or_any, rt, m, n, kWithQ, layout.team_warps);
  return true;
}

}  // namespace onchip
