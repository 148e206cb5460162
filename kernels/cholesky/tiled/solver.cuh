// Cholesky factorization in tiles of 128 x 128, left-looking, with one task for each tile of the lower triangle.
//
// prepare() finds the power of two that takes each diagonal entry near 2^27, so that L fits FP16. Then the blocks of
// factor_tiles() draw tasks (schedule.cuh). A block's eight worker warps hold the tile in registers, 16 rows each, and
//   1. read and scale the tile of A (update.cuh),
//   2. subtract the products of the tiles on its left, on tensor cores, with each operand as two halves (update.cuh),
//   3. factor it if it is on the diagonal (diagonal.cuh), or else solve it against that tile (panels.cuh),
//   4. and meanwhile write it to L (output.cuh), and stage its halves for later tasks.
// Four more warps move the halves through scratch, and write the zeros (service.cuh). Halves travel in chunks of 32
// columns, so a task follows closely behind those that it needs. No sum depends on which block does what, or when.
#pragma once

#include "tiled/diagonal.cuh"
#include "tiled/service.cuh"

namespace tiled {

// A block for each row of tiles.
__global__ void prepare(const float* a, int* info, float* scales, int* counters, int n, int tiles) {
  let_next_step_start();
  const int64_t matrix = blockIdx.x / tiles;
  const int row = blockIdx.x % tiles * kTile + threadIdx.x;
  const float diagonal = row < n ? a[(matrix * n + row) * n + row] : 1;
  const int exponent = (__float_as_int(diagonal) >> 23 & 255) - 127;
  scales[grid_thread()] = __int_as_float((127 + 13 - (exponent >> 1)) << 23);
  if (row == 0) info[matrix] = 0;
  if (threadIdx.x < kPublishers) {
    counters[(kFirstProgress + int64_t{blockIdx.x}) * kCounterStride + threadIdx.x] = threadIdx.x;
  }
  if (grid_thread() < kFirstProgress) counters[threadIdx.x * kCounterStride] = 0;
}

template <bool kAligned>
__forceinline__ void work(Shared& shared, const Problem& problem, int worker) {
  Inbox inbox{shared.ring};
  for (unsigned turn = 0;; ++turn) {
    HONE_PHASE("read");
    const Job& job = shared.jobs.wait(turn);
    const Task task = uniform(job.task);
    if (task.matrix < 0) return;
    Strip strip;
    read_strip<kAligned>(strip, inbox, problem, task, job, worker);
    const StripOutput<kAligned> output(problem, task, job, worker);
    const float corner_unscale = inverse_scale(job.row_scales[worker * kPanel + CornerRow::index()]);
    show_to_async_units();  // the reads above may still be under way, and a bulk copy must not overtake them
    __syncwarp();
    shared.jobs.release(turn);
    if constexpr (kAligned) {
#pragma unroll
      for (int c = 0; c < kChunks; ++c) inbox.release();
    }

    HONE_PHASE("update");
    subtract_earlier_columns(strip, inbox, task, worker / 4);
    if (turn > 0) shared.drained.wait(turn - 1);
    if (task.on_diagonal()) {
      HONE_PHASE("factor");
      factor_strip(strip, shared, problem, task, output, corner_unscale, worker);
    } else {
      HONE_PHASE("solve");
      solve_strip(strip, shared, inbox, output, worker);
    }
    arrive_as_warp(shared.drained);
  }
}

// With kAligned, n is a multiple of 4, and `map` describes A.
template <bool kAligned>
__global__ void __launch_bounds__(kThreads, 1)
    factor_tiles(const __grid_constant__ TensorMap map, const float* a, float* l, int* info, const float* scales,
                 float* chunks, int* counters, int batch, int n, int tiles, int group) {
  Shared& shared = *dynamic_shared<Shared>();
  const Problem problem{a, l, info, scales, reinterpret_cast<Chunk*>(chunks), counters, batch, n, tiles};
  if (threadIdx.x == 0) {
    for (Barrier& filled : shared.filled) filled.init(kWorkers);
    shared.drained.init(kWorkers + kPublishers);
    shared.halfway.init(1);
    shared.jobs.init(kWorkers + kPublishers + 1);
    shared.ring.init(kWorkers);
  }
  if (threadIdx.x < kPanel * kPanel) {
    const int row = threadIdx.x / kPanel, column = threadIdx.x % kPanel;
    shared.identity.rows[row][column] = row == column;
  }
  __syncthreads();
  wait_for_previous_step();

  const int warp = uniform(threadIdx.x / 32);
  if (warp < kWorkers) {
    grow_registers<224>();
    work<kAligned>(shared, problem, warp);
  } else {
    shrink_registers<56>();
    HONE_PHASE("service");
    if (warp < kWorkers + kPublishers) {
      if (lane() == 0) publish_chunks(shared, problem, warp - kWorkers);
    } else if (warp == kWorkers + kPublishers) {
      Loader<kAligned>(shared, problem).run(map, group);
    } else {
      clear_upper_tiles<kAligned>(shared, problem);
    }
  }
}

inline bool serves(const Device& device, int n) { return device.capability == 90 && n > kTile && n <= 4096; }

inline void factor(Plan& plan, Buffer<const float> a, Buffer<float> l, Buffer<int> info, int batch, int n) {
  const int tiles = ceil_div(n, kTile), group = ceil_div(batch, ceil_div(batch, kLargestGroup));
  const int64_t rows = int64_t{batch} * tiles, tasks = int64_t{batch} * triangle(tiles);
  const auto scales = plan.scratch<float>(rows * kTile);
  const auto chunks = plan.scratch<float>(tasks * kTile * kTile);
  const auto counters = plan.scratch<int>((kFirstProgress + rows) * kCounterStride);

  // Other sizes have no tensor map, and get one that is never used.
  const bool aligned = n % 4 == 0;
  const auto map = aligned ? tiles_of(a, batch, n, n, kChunk) : tiles_of(a, 1, kTile, kTile, kChunk);
  plan.launch(kernel("tiled::prepare"), {.grid = rows, .block = kTile}, a, info, scales, counters, n, tiles);
  // Blocks that find no task write the zeros.
  plan.launch(kernel("tiled::factor_tiles", aligned),
              {.grid = min(2 * tasks, int64_t{plan.device.multiprocessors}),
               .block = kThreads,
               .shared = sizeof(Shared),
               .dependent = true},
              map, a, l, info, scales, chunks, counters, batch, n, tiles, group);
}

}  // namespace tiled
