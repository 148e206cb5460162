// For any shape, in three steps: each token's sums, the decision, and the output. A block has a token, and goes along
// its row an element at a time.
#include <hone/narrow.cuh>
#include <hone/plan.cuh>

#include "decide.cuh"

HONE_KNOB(kThreads, 256, {64, 128, 256, 512});

__global__ void sum_changes(const Bf16* residual, const Bf16* previous, float* sums, int width) {
  const int64_t start = int64_t{blockIdx.x} * width;
  float moved = 0, total = 0;
  for (int64_t i = start + threadIdx.x; i < start + width; i += kThreads) {
    moved += fabsf(float{residual[i]} - float{previous[i]}), total += fabsf(previous[i]);
  }
  write_sums(moved, total, sums);
}

__global__ void finish(const Bf16* hidden, const Bf16* cached, const int* reused, Bf16* out, int width) {
  const int64_t start = int64_t{blockIdx.x} * width;
  for (int64_t i = start + threadIdx.x; i < start + width; i += kThreads)
    out[i] = float{hidden[i]} + (*reused ? float{cached[i]} : 0);
}

HONE_PLAN(Plan& plan, const Tokens& io) {
  const auto sums = plan.scratch<float>(int64_t{2} * io.tokens);
  const LaunchShape by_token{.grid = io.tokens, .block = kThreads};
  plan.launch(kernel("sum_changes"), by_token, io.residual, io.previous, sums, io.width);
  plan.launch(kernel("decide"), {.block = kThreads}, sums, io.tokens, io.threshold, io.change, io.reused);
  plan.launch(kernel("finish"), by_token, io.hidden, io.cached, io.reused, io.out, io.width);
}
