// Cholesky of large matrices: left-looking, in tiles of 128 x 128, to FP32's accuracy.
//
// `prepare` finds a power of two for each row that brings it into FP16's range. In `factor`, a block on each
// multiprocessor then draws tasks: one tile of L, or two side by side (schedule.cuh). Eight warps, the workers, hold
// the tile in registers through these phases:
//
//   read     the tile of A, scaled                                                            matrix_io.cuh
//   update   less the products of the tiles to its left, in FP16 halves on wgmma              products.cuh
//   solve    by panels of 16 columns, each times an inverse in FP64; writes L and its halves  panels.cuh
//   pivots   only on the diagonal: a warp factors and inverts each block of 16 x 16           pivots.cuh
//
// Four more warps fetch what other blocks have made, and publish what this one makes (couriers.cuh). Each row of tiles
// has one counter for that, so a tile follows the diagonal panel by panel, and later columns run ahead as far as they
// can. Every sum has a fixed order, whichever block makes it.
//
// A fault in row r reaches only row r and the columns from r on, and nothing waits on a value. So a matrix that is not
// positive definite runs to the end like any other, and `info` gets the least number of a bad pivot.
#pragma once

#include <hone/plan.cuh>

#include "large/couriers.cuh"
#include "large/panels.cuh"
#include "large/products.cuh"

namespace large {

constexpr int kSmallest = 257;  // it is the fastest only from 4096, but the emulator needs a small size

// The first and the last columns of tiles wait for the pivots and not for memory, so they go singly.
constexpr int kSingleFirst = 8, kSingleLast = 16;

// A block for each row of tiles. It also clears the counters and `info`.
__global__ void prepare(const float* a, int* info, float* scales, int* counters, int batch, int n, int tiles) {
  let_next_step_start();
  const int matrix = blockIdx.x / tiles, row = min(blockIdx.x % tiles * kTile + threadIdx.x, n - 1u);
  scales[grid_thread()] = scale_for(a[(int64_t{matrix} * n + row) * n + row]);
  if (threadIdx.x != 0) return;
  counters[(1 + int64_t{blockIdx.x}) * kCounterStride] = 0;
  if (row == 0) info[matrix] = 0;
  if (blockIdx.x == 0) counters[0] = 0;
}

__forceinline__ void work_on_tiles(Shared& shared, const Work& work, int worker) {
  Multiplier multiplier{shared.operands, worker / 4};
  PanelSolver solver{shared, worker};
  multiplier.open();
  for (unsigned n = 0;; ++n) {
    HONE_PHASE("wait for a task");
    const Task task = shared.take_task(n);
    if (task.width == 0) break;

    HONE_PHASE("read");
    Sums sums, second = {};
    int chunks = task.column * kTileChunks;
    read_tile(sums, work, task, task.column, worker);
    if (task.width == 2) read_tile(second, work, task, task.column + 1, worker);
    scale_tile(sums, work, task, task.column, worker);
    if (task.width == 2) {  // the second tile then lacks only the update by the first
      scale_tile(second, work, task, task.column + 1, worker);
      HONE_PHASE("update two");
      multiplier.update_two(sums, second, chunks);
      chunks = 0;
    }
#pragma unroll 1
    for (int column = task.column; column < task.column + task.width; ++column) {
      HONE_PHASE("update one");
      multiplier.update_one(sums, chunks, task.diagonal());
      HONE_PHASE("solve");
      solver.solve_tile(sums, work, task, column);
      if (task.diagonal()) break;  // tells the compiler that `second` need not outlast the pivots
#pragma unroll
      for (int i = 0; i < kTile / 2; ++i) sums[i] = second[i];
      chunks = kTileChunks;
    }
  }
  multiplier.close();
}

// A template, so that only capability 90 compiles it.
template <int kCapability>
__global__ void __launch_bounds__(kThreads, 1)
    factor(const float* a, float* l, int* info, float* scales, uint8_t* operands, uint8_t* panels, int* counters,
           int batch, int n, int tiles, int pairs_from, int pairs_to) {
  Shared& shared = *dynamic_shared<Shared>();
  const Work work{a,        l,     info, scales, reinterpret_cast<Operand*>(operands), reinterpret_cast<Panel*>(panels),
                  counters, batch, n,    tiles};
  if (threadIdx.x == 0) shared.init();
  __syncthreads();
  wait_for_previous_step();

  const int warp = __shfl_sync(kFullWarp, static_cast<int>(threadIdx.x) / 32, 0);
  if (warp < kWorkers) {
    grow_registers<232>();
    work_on_tiles(shared, work, warp);
  } else {
    shrink_registers<40>();
    HONE_PHASE("serve");
    if (warp == kWorkers && lane() == 0) dispatch(shared, work, {batch, tiles, pairs_from, pairs_to});
    if (warp == kWorkers + 1) fetch_operands(shared, work);
    if (warp == kWorkers + 2) publish(shared, work);
    if (warp == kWorkers + 3) prefetch(shared, work);
  }
}

inline bool serves(const Plan& plan, const Cholesky& io) { return plan.device.capability == 90 && io.n >= kSmallest; }

inline void plan_cholesky(Plan& plan, const Cholesky& io) {
  const int tiles = ceil_div(io.n, kTile);
  const int64_t strips = int64_t{io.batch} * tiles, below = strips * (tiles - 1) / 2;
  const auto scales = plan.scratch<float>(strips * kTile);
  const auto operands = plan.scratch<uint8_t>(below * kTileChunks * sizeof(Operand));
  const auto panels = plan.scratch<uint8_t>(strips * kTilePanels * sizeof(Panel));
  const auto counters = plan.scratch<int>((1 + strips) * kCounterStride);
  const int64_t blocks = min(below + strips, int64_t{plan.device.multiprocessors});

  plan.launch(kernel("large::prepare"), {.grid = strips, .block = kTile}, io.a, io.info, scales, counters, io.batch,
              io.n, tiles);
  plan.launch(kernel("large::factor", 90),
              {.grid = blocks, .block = kThreads, .shared = sizeof(Shared), .dependent = true}, io.a, io.l, io.info,
              scales, operands, panels, counters, io.batch, io.n, tiles, kSingleFirst, tiles - kSingleLast);
}

}  // namespace large
