// Left-looking Householder QR of 1024 x 1024 matrices, in FP16 on Hopper's tensor cores.
//
// Two thread blocks share a matrix, and take its blocks of 64 columns in turns. Each holds its columns in registers
// (columns.cuh), passes the earlier reflector blocks by them (service.cuh), and then factors them (panel.cuh), while
// the other is still reflecting. So A is read once and H written once. A panel's reflectors are also applied to the
// panel itself, which gives R and measures what is left below it. A matrix whose estimated error is too near the tier's
// bound (guard.cuh) is factored again in FP32 (repair.cuh).
#include <hone/math.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>

#include "halves/columns.cuh"
#include "halves/repair.cuh"
#include "halves/service.cuh"

constexpr int kThreads = kWorkers + 128;

template <int kCapability>
__global__ void __launch_bounds__(kThreads, 1)
    factor_in_halves(const __grid_constant__ TensorMap input, const float* a, float* h, float* tau,
                     HalfTile* reflectors, Measures* all_measures) {
  Shared& shared = *dynamic_shared<Shared>();
  const int64_t matrix = blockIdx.x / 2;
  Measures& measures = all_measures[matrix];
  reflectors += matrix * kStoredTiles;
  if (threadIdx.x < 32) {
    shared.init();
    show_to_async_units();
  }
  cluster_sync();
  let_next_step_start();
  if (warpgroup() < 2) {
    grow_registers<232>();
    guess_scale(shared, a + matrix * kN * kN);
    Columns columns{shared};
#pragma unroll 1
    for (int j = pair_rank(); j < kBlocks; j += 2) {
      columns.read_input(j, measures);
      columns.reflect(j, tau + matrix * kN);
      columns.finish(j, measures);
    }
  } else {
    shrink_registers<40>();
    HONE_PHASE("service");
    const unsigned warp = warp_index() % 4, rank = pair_rank();
    if (warp < 2) {
      Writer{shared, warp}.run(rank, h + matrix * kN * kN, measures);
    } else if (warp == 2) {
      send_reflectors(shared, rank, reflectors);
    } else if (is_elected()) {
      fill_ring(shared, rank, input, matrix, reflectors);
    }
    __syncwarp();
  }
  HONE_PHASE("end");
  cluster_sync_shared();
}

HONE_PLAN(Plan& plan, const Qr& io) {
  if (io.n != kN || plan.device.capability != 90) return plan.decline();
  const int64_t batch = io.batch;
  const auto reflectors = plan.scratch<HalfTile>(batch * kStoredTiles);
  const auto measures = plan.scratch<Measures>(batch);
  const auto vectors = plan.scratch<float>(batch * kN * kN);
  plan.launch(kernel("factor_in_halves", 90),
              {.grid = 2 * batch, .block = kThreads, .shared = sizeof(Shared), .cluster = 2},
              tiles_of(io.a, batch, kN, kN, kWidth), io.a, io.h, io.tau, reflectors, measures);
  plan.launch(kernel("repair"), {.grid = batch, .block = kRepairThreads, .dependent = true}, io.a, io.h, io.tau,
              vectors, measures);
}
