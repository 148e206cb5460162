// The eigenproblems of the tree's leaves. A warp solves one, by divide and conquer from single rows up, with a lane for
// each eigenpair.
#pragma once

#include <hone/reduce.cuh>

#include "divide/secular.cuh"
#include "divide/stages.cuh"
#include "divide/tree.cuh"

namespace divide {

constexpr int kLeafWarps = 2;  // of a block; there are at least two leaves

struct Leaf {
  alignas(16) float vectors[kLeafRows][kLeafRows + 4];
  Pole poles[kLeafRows];
};

// Merges the pairs of neighbours that have `size` rows together, and returns the lane's new eigenvalue. `beside` joins
// the lane's row to the next. A lane that is not coupled keeps its eigenpair, so the padding stays at the end.
__forceinline__ double merge_in_warp(Leaf& leaf, double value, float beside, int size) {
  const int lane = threadIdx.x % 32, start = lane & -size, middle = start + size / 2;
  const float link = __shfl_sync(kFullWarp, beside, middle - 1), rho = fabsf(link);
  const float end = lane < middle ? leaf.vectors[lane][middle - 1] : copysignf(1, link) * leaf.vectors[lane][middle];
  const bool coupled = is_coupled(rho, end, size);
  const float z = coupled ? end : 0;
  const unsigned all_coupled = __ballot_sync(kFullWarp, coupled);
  int rank = 0, count = 0;
  for (int i = start; i < start + size; ++i) {
    const double other = __shfl_sync(kFullWarp, value, i);
    if (all_coupled >> i & 1) ++count, rank += comes_before(other, i, value, lane);
  }
  const double pole = value + rank * kPoleGap;
  if (coupled) leaf.poles[start + rank] = {pole, double{rho} * z * z};
  __syncwarp();

  RootVector mine = {};
  if (coupled) {
    const Root root = secular_root(leaf.poles + start, count, rank, rho);
    mine = vector_of(root, rho, 1), value = root.origin + root.offset;
  }
  Quad vector[kLeafRows / 4] = {};
  for (int i = start; i < start + size; ++i) {
    const double other_pole = __shfl_sync(kFullWarp, pole, i);
    const float other_z = __shfl_sync(kFullWarp, z, i), weight = other_z == 0 ? 0 : mine.entry(other_pole, other_z);
#pragma unroll
    for (int k = 0; k < kLeafRows / 4; ++k) {
      const Quad quad = load<4>(leaf.vectors[i] + 4 * k);
      for (int j = 0; j < 4; ++j) vector[k][j] = fmaf(weight, quad[j], vector[k][j]);
    }
  }
  __syncwarp();
  if (coupled) {
#pragma unroll
    for (int k = 0; k < kLeafRows / 4; ++k) store(leaf.vectors[lane] + 4 * k, vector[k]);
  }
  __syncwarp();
  return value;
}

// Every link of T is cut, and taken off the diagonal on both sides. `scales` gets the power of two that the eigenvalues
// of all levels are scaled by. Only the diagonal blocks of `vectors` are written.
__global__ void __launch_bounds__(32 * kLeafWarps)
    solve_leaves(const float* diagonal, const float* beside, float* scales, double* values, float* vectors, int n) {
  __shared__ Leaf leaves[kLeafWarps];
  wait_for_previous_step();
  HONE_PHASE("scale");
  const int64_t matrix = blockIdx.y;
  const int lane = threadIdx.x % 32, index = blockIdx.x * kLeafWarps + threadIdx.x / 32;
  const Node node(index, gridDim.x * kLeafWarps, n);
  Leaf& leaf = leaves[threadIdx.x / 32];
  diagonal += matrix * n, beside += matrix * n;
  float largest = 0;
  for (int i = lane; i < n; i += 32) largest = fmaxf(largest, fmaxf(fabsf(diagonal[i]), fabsf(beside[i])));
  const float scale = normalizer(warp_reduce(largest, Max())).scale;
  if (index == 0 && lane == 0) scales[matrix] = scale;

  HONE_PHASE("merge");
  const int row = node.start + lane;
  double value = 0;
  if (row < node.end) {
    value = (double{diagonal[row]} - fabsf(beside[row]) - (row > 0 ? fabsf(beside[row - 1]) : 0)) * scale;
  }
  const float link = row + 1 < node.end ? scale * beside[row] : 0;
  for (int i = 0; i < kLeafRows; ++i) leaf.vectors[i][lane] = i == lane;
  __syncwarp();
#pragma unroll 1
  for (int size = 2; size <= kLeafRows; size *= 2) value = merge_in_warp(leaf, value, link, size);

  HONE_PHASE("store");
  if (row < node.end) values[matrix * n + row] = value;
  if (row >= round_up(node.end, 4)) return;
  vectors += matrix * square_entries(n) + row;
  for (int i = 0; i < node.size(); ++i) vectors[(node.start + i) * row_stride(n)] = kUnit * leaf.vectors[i][lane];
}

}  // namespace divide
