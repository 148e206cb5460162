// For sizes that are multiples of 8, in pieces of 16 bytes. One wave of blocks makes the sums, so that there are few to
// add up. The later steps are dependent launches, and the last reads `hidden` while the decision is being made.
#include <hone/narrow.cuh>
#include <hone/plan.cuh>

#include "decide.cuh"

HONE_KNOB(kThreads, 256, {128, 256, 512});
HONE_KNOB(kResident, 1024, {512, 1024, 2048});  // threads on each multiprocessor, while summing

__global__ void sum_changes(const Bf16* residual, const Bf16* previous, float* sums, int64_t pieces) {
  let_next_step_start();
  float moved = 0, total = 0;
#pragma unroll 4
  for (int64_t piece = grid_thread(); piece < pieces; piece += grid_threads()) {
    const auto now = load_wide<8>(residual + 8 * piece), before = load_wide<8>(previous + 8 * piece);
    for (int e = 0; e < 8; ++e) moved += fabsf(now[e] - before[e]), total += fabsf(before[e]);
  }
  write_sums(moved, total, sums);
}

__global__ void finish(const Bf16* hidden, const Bf16* cached, const int* reused, Bf16* out, int64_t pieces) {
  const int64_t i = 8 * grid_thread();
  if (i >= 8 * pieces) return;
  const auto own = load_packed<8>(hidden + i);
  wait_for_previous_step();
  const auto added = widen(*reused ? load_packed<8>(cached + i) : Vector<Bf16, 8>{});
  auto values = widen(own);
  for (int e = 0; e < 8; ++e) values[e] += added[e];
  store_narrow(out + i, values);
}

HONE_PLAN(Plan& plan, const Tokens& io) {
  const int64_t size = int64_t{io.tokens} * io.width, pieces = size / 8, blocks = ceil_div(pieces, kThreads);
  if (size % 8 != 0) return plan.decline();
  const int64_t wave = min(blocks, int64_t{plan.device.multiprocessors} * kResident / kThreads);
  const auto sums = plan.scratch<float>(2 * wave);
  plan.launch(kernel("sum_changes"), {.grid = wave, .block = kThreads}, io.residual, io.previous, sums, pieces);
  plan.launch(kernel("decide"), {.block = 256, .dependent = true}, sums, wave, io.threshold, io.change, io.reused);
  plan.launch(kernel("finish"), {.grid = blocks, .block = kThreads, .dependent = true}, io.hidden, io.cached, io.reused,
              io.out, pieces);
}
