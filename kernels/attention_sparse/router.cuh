// Chooses the key blocks for each query block, in two steps: the means of the blocks, and the best of their products.
#pragma once

#include <hone/narrow.cuh>
#include <hone/plan.cuh>

constexpr int kBlock = 128;

// A block of 256 threads for each 128 rows. blockIdx.y chooses q or k, whose means lie one after the other.
template <int kDim>
__global__ void pool_blocks(const Bf16* q, const Bf16* k, float* means, int sequence) {
  constexpr int kLanes = kDim / 8, kRowsAtOnce = 256 / kLanes;
  __shared__ Vector<float, 8> partial[kRowsAtOnce][kLanes];
  const int blocks = ceil_div(sequence, kBlock), first = blockIdx.x % blocks * kBlock,
            rows = min(kBlock, sequence - first);
  const int lane = threadIdx.x % kLanes, top = threadIdx.x / kLanes;
  const Bf16* columns = (blockIdx.y == 0 ? q : k) + (int64_t{blockIdx.x} / blocks * sequence + first) * kDim + 8 * lane;
  Vector<float, 8> sums{};
#pragma unroll
  for (int i = 0; i < kBlock / kRowsAtOnce; ++i) {
    const int row = top + i * kRowsAtOnce;
    const auto values = widen(row < rows ? load_packed<8>(columns + row * kDim) : Vector<Bf16, 8>{});
#pragma unroll
    for (int e = 0; e < 8; ++e) sums[e] += values[e];
  }
  partial[top][lane] = sums;
  __syncthreads();
  if (threadIdx.x >= kDim) return;
  float sum = 0;
  for (int i = 0; i < kRowsAtOnce; ++i) sum += partial[i][threadIdx.x / 8][threadIdx.x % 8];
  means[(int64_t{blockIdx.y} * gridDim.x + blockIdx.x) * kDim + threadIdx.x] = sum / rows;
}

// A block for each row of scores. It lists the `kept` best in ascending order, so a ragged block can only be the last.
__global__ void choose_blocks(const float* scores, int* chosen, int blocks, int kept) {
  float* row = dynamic_shared<float>();
  int* is_kept = dynamic_shared<int>() + blocks;
  for (int i = threadIdx.x; i < blocks; i += blockDim.x)
    row[i] = fmaxf(scores[int64_t{blockIdx.x} * blocks + i], -INFINITY);
  __syncthreads();
  for (int i = threadIdx.x; i < blocks; i += blockDim.x) {
    int better = 0;
    for (int j = 0; j < blocks; ++j) better += row[j] > row[i] || (row[j] == row[i] && j < i);
    is_kept[i] = better < kept;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < blocks; i += blockDim.x) {
    int place = 0;
    for (int j = 0; j < i; ++j) place += is_kept[j];
    if (is_kept[i]) chosen[int64_t{blockIdx.x} * kept + place] = i;
  }
}

struct Routes {
  Buffer<int> chosen;  // heads x query blocks x kept
  int kept;
};

inline Routes route(Plan& plan, const Heads& io) {
  const int heads = io.batch * io.heads, blocks = ceil_div(io.sequence, kBlock),
            kept = ceil_div(blocks * io.percent, 100);
  const int64_t each = int64_t{blocks} * io.dim, rows = int64_t{heads} * blocks;
  const auto means = plan.scratch<float>(2 * heads * each), scores = plan.scratch<float>(rows * blocks);
  const auto chosen = plan.scratch<int>(rows * kept);
  plan.launch(kernel("pool_blocks", io.dim), {.grid = {rows, 2}, .block = 256}, io.q, io.k, means, io.sequence);
  plan.gemm({blocks, blocks, io.dim, heads, Matrix(means, io.dim, each),
             Matrix(means + heads * each, io.dim, each).transposed(),
             Matrix(scores, blocks, int64_t{blocks} * blocks)});
  plan.launch(kernel("choose_blocks"), {.grid = rows, .block = 128, .shared = 8 * blocks}, scores, chosen, blocks,
              kept);
  return {chosen, kept};
}
