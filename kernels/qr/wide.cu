// Householder QR of 512 x 512 matrices, left-looking in panels of 64, with one block of threads for each matrix in
// turn. A is read once and h is written once. Products are in FP16, and are split in three for any panel whose measured
// norms and weights ask for it. A panel is factored through its Gram matrix, unless that proves ill-conditioned.
//
// A block has two updater warpgroups (updater.cuh, on top of hand_over.cuh, apply.cuh and panel.cuh) and one solver
// warpgroup (solver.cuh). tolerance.cuh has all the limits on their shortcuts.
#include <hone/plan.cuh>

#include "wide/corner.cuh"
#include "wide/solver.cuh"
#include "wide/updater.cuh"

constexpr int kUpdaterRegisters = 208, kBlockRegisters = 504;  // of a thread, and of one from each warpgroup
constexpr int kTilesOfBlock = (kPanels - 1) * kStoredTiles;

template <int kRegisters>
__global__ void __launch_bounds__(kThreads, 1)
    factor_panels(const __grid_constant__ TensorMap a_map, const __grid_constant__ TensorMap h_map,
                  const __grid_constant__ TensorMap zeros_map, const float* a, float* h, float* tau, float* scratch,
                  int* queue, int* has_corner, int batch) {
  const Problem problem{a_map, h_map,      zeros_map, a, h, tau, reinterpret_cast<HalfTile*>(scratch),
                        queue, has_corner, batch};
  Shared& shared = *dynamic_shared<Shared>();
  const auto fill_zeros = [](auto& array) {
    for (int i = threadIdx.x; i < sizeof(array) / 16; i += kThreads)
      reinterpret_cast<uint4*>(array)[i] = make_uint4(0, 0, 0, 0);
  };
  fill_zeros(shared.inverse);
  fill_zeros(shared.zeros);
  if (threadIdx.x < kPanels) shared.staged[threadIdx.x].init(1);
  if (threadIdx.x == 0) {
    shared.fetched[0].init(1), shared.fetched[1].init(1), shared.unstaged.init(kUpdaters / 32);
    shared.uncleared_matrix = shared.uncleared_panels = 0;
  }
  show_to_async_units();
  __syncthreads();

  if (warpgroup() == 2) {
    shrink_registers<kBlockRegisters - 2 * kRegisters>();
    run_solver(problem);
  } else {
    grow_registers<kRegisters>();
    Updater(problem).run();
  }
}

HONE_PLAN(Plan& plan, const Qr& io) {
  if (io.n != kN || plan.device.capability != 90) return plan.decline();
  const int grid = min(io.batch, plan.device.multiprocessors);
  const auto scratch = plan.scratch<float>(int64_t{grid} * kTilesOfBlock * sizeof(HalfTile) / sizeof(float));
  const auto queue = plan.scratch<int>(io.batch), has_corner = plan.scratch<int>(io.batch);
  plan.launch(kernel("start_queue"), {.grid = 1, .block = 512}, io.a, queue, grid, io.batch);
  plan.launch(kernel("factor_panels", kUpdaterRegisters),
              {.grid = grid, .block = kThreads, .shared = sizeof(Shared), .dependent = true},
              staged_tiles_of(io.a, io.batch), staged_tiles_of(io.h, io.batch), zero_strips_of(io.h, io.batch), io.a,
              io.h, io.tau, scratch, queue, has_corner, io.batch);
  plan.launch(kernel("factor_corner"), {.grid = io.batch, .block = kWidth, .dependent = true}, io.h, io.tau,
              has_corner);
}
