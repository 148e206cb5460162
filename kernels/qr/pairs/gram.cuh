// The first pass over a panel P: gives both blocks its Gram matrix P'P in FP64, with the same bits, and its top square.
#pragma once

#include <hone/mma.cuh>

#include "pairs/results.cuh"

// Each lane has four columns, and a product is of two of them with one. Symmetry gives the rest.
// The digits of these numbers list them, from the right.
constexpr int left_of_product(int product, int i) { return (i == 0 ? 0x12120 : 0x33231) >> 4 * product & 3; }
constexpr int right_of_product(int product) { return 0x32100 >> 4 * product & 3; }

// For the four warps of a warpgroup, which take eight rows at a time.
__forceinline__ void sum_gram(const Panel& panel, int own_warp) {
  double sums[kGramProducts][4] = {};
  const int first = panel.top() + 8 * own_warp, own = lane();
  const float* places[2];
#pragma unroll
  for (int e = 0; e < 2; ++e) places[e] = held_shared(&panel.columns.at(first, own % 4 * 2 + e, own / 4 * 4));
  Vector<float, 4> rows[2];
  double x[2][4];
  const auto widen = [&](int e) {
#pragma unroll
    for (int i = 0; i < 4; ++i) x[e][i] = rows[e][i];
  };
  const auto read = [&](int e) { rows[e] = load<4>(places[e]), places[e] += kWidth * kWidth; };
  const auto multiply = [&](int e) {
#pragma unroll
    for (int p = 0; p < kGramProducts; ++p) {
      mma_f64(sums[p], x[e][left_of_product(p, 0)], x[e][left_of_product(p, 1)], x[e][right_of_product(p)]);
    }
  };
  if (int bands = kBands - first_band(panel.index); bands > 0) {
    read(0), read(1), widen(0);
#pragma unroll 1
    while (--bands > 0) {  // rows are read and widened while earlier ones are multiplied
      widen(1), read(0), multiply(0);
      __syncwarp();
      widen(0), read(1), multiply(1);
      __syncwarp();
    }
    widen(1), multiply(0), multiply(1);
  }
  double* partial = held_shared(&panel.spare.scratch.partial[own_warp][0][0][lane()]);
#pragma unroll
  for (int i = 0; i < 4 * kGramProducts; ++i) partial[32 * i] = sums[i / 4][i % 4];
}

// For the four warps of a warpgroup, once the other block's norms have arrived.
__forceinline__ void share_top(const Panel& panel, int own_warp) {
  GramScratch& scratch = panel.spare.scratch;
  const bool is_here = has_top(panel.index);
  if (thread_from_here() % 128 == 0) {
    signals().summed.expect(sizeof(scratch.of_peer) + (is_here ? 0 : kWidth * kWidth * sizeof(double)));
  }
  __syncwarp();
  if (!is_here) return;
  const int column = lane() % 16 * 2, upper = lane() / 16;
  Vector<float, 2> pairs[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) pairs[i] = load<2>(&panel.columns.at(panel.top() + 8 * own_warp, 2 * i + upper, column));
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    auto& place = reinterpret_cast<Vector<double, 2>&>(scratch.squares[kTop][8 * own_warp + 2 * i + upper][column]);
    share(place, {pairs[i][0], pairs[i][1]}, signals().summed);
  }
}

// Adds up the parts of all warps in the pair, for the same four warps. Each takes one sum of every product.
class GramTotal {
 public:
  __forceinline__ void start(GramScratch& scratch, int own_warp) {
    const int own = lane();
#pragma unroll
    for (int p = 0; p < kGramProducts; ++p) {
      totals_[p] = pairwise<4>([&](int other) { return scratch.partial[other][p][own_warp][own]; });
    }
#pragma unroll
    for (int p = 0; p < kGramProducts; ++p) send(scratch.of_peer[p][own_warp][own], totals_[p], signals().summed);
  }

  __forceinline__ void finish(GramScratch& scratch, int own_warp, int panel) {
    const int own = lane();
    const int row = own / 4 * 4, column = own % 4 * 8 + own_warp % 2 * 4;
    const double* sent = held_shared(&scratch.of_peer[0][own_warp][own]);
    double* entry = held_shared(&scratch.squares[kGram][row][column]);
    double* mirrored = held_shared(&scratch.squares[kGram][column][row]);
    signals().summed.wait(panel);
#pragma unroll
    for (int p = 0; p < kGramProducts; ++p) totals_[p] += sent[p * 4 * 32];
    const auto put = [&](int lower) {
#pragma unroll
      for (int p = 0; p < kGramProducts; ++p) {
        const int left = left_of_product(p, lower), right = right_of_product(p);
        entry[left * kWorkingStride + right] = totals_[p];
        if (left != right) mirrored[right * kWorkingStride + left] = totals_[p];
      }
    };
    own_warp < 2 ? put(0) : put(1);
  }

 private:
  double totals_[kGramProducts];
};
