// The order in which blocks take matrices, after their first. queue[0] is the next turn, and queue[turn] its matrix.
// No result depends on that order.
#pragma once

#include "wide/layout.cuh"

// Banded and graded matrices need split products, so they go first and leave no block working on alone at the end.
// The two left corners give most of them away.
__forceinline__ bool looks_slow(const float* matrix) {
  const auto top = load<8>(matrix), bottom = load<8>(matrix + (kN - 1) * kN);
  float top_sum = 0, bottom_sum = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) top_sum += fabsf(top[i]), bottom_sum += fabsf(bottom[i]);
  return fmaxf(top_sum, bottom_sum) > 16 * fminf(top_sum, bottom_sum);
}

__global__ void start_queue(const float* a, int* queue, int first, int batch) {
  __shared__ int front, back;
  let_next_step_start();
  if (threadIdx.x == 0) queue[0] = front = first, back = batch - 1;
  __syncthreads();
  for (int matrix = first + threadIdx.x; matrix < batch; matrix += blockDim.x) {
    queue[looks_slow(a + int64_t{matrix} * kN * kN) ? atomicAdd(&front, 1) : atomicAdd(&back, -1)] = matrix;
  }
}

// Blocks that run in step all want memory at the same time. With several matrices each, it pays to start them apart.
__forceinline__ void stagger_start(int batch) {
#ifndef HONE_EMULATOR
  constexpr int kStagger = 420;  // cycles from one block to the next
  if (batch <= 4 * gridDim.x) return;
  const int64_t start = clock64() + kStagger * blockIdx.x;
  while (clock64() < start) {
  }
#endif
}

// Returns a number past the batch once the queue is empty.
__forceinline__ int take_from_queue(int* queue, int batch) {
  wait_for_previous_step();
  const int turn = atomicAdd(queue, 1);
  return turn < batch ? load_fresh(queue + turn) : turn;
}
