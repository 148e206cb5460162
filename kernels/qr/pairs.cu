// Left-looking Householder QR at FP32's accuracy, with warpgroup products, for n = 512, 768 and 1,024 on Hopper.
//
// A strip is 64 columns of a matrix, in two halves of 32. A half's panel is its part from the diagonal down, and ends
// as 32 reflectors, I - V T V'. A pair of blocks takes one strip after another. In each block, two warpgroups of
// workers hold half of the strip's rows in registers, and two more warps move all data with bulk copies. The headers
// are in pairs/, where worker.cuh runs the phases, layout.cuh says where the data lie, and peer.cuh links the blocks:
//
//   phase        what the pair does                                                  header
//   1. claim     draws a strip, and loads it and then the panels on its left         job, loader
//   2. take      moves its columns to registers, and scales them                     strip
//   3. reflect   applies each panel on its left, in products of 22 bits              reflect, products, weights
//   4. put down  moves the left half to shared memory, and restores the norms in R   strip
//   5. factor    factors its panel from the Gram matrix in FP64,                     gram, elimination, finish
//                or a column at a time where that is unsafe                          plain
//   6. store     writes R, V and tau, and posts V and T for the strips on the right  results, storer
//      3 to 6 again: that panel is applied to the right half, which is then factored
//
// The next strip's phases 1 and 2 overlap phase 5, as do the stores. Strips are claimed from left to right, so a pair
// waits only for pairs that are running. Every sum has a fixed order, so the results do not depend on which pair has
// which strip, or when.
#include <hone/plan.cuh>

#include "clear_flags.cuh"
#include "pairs/loader.cuh"
#include "pairs/storer.cuh"
#include "pairs/worker.cuh"

template <int kWorkerRegisters>
__global__ void __launch_bounds__(kThreads, 1)
    factor_in_pairs(const __grid_constant__ TensorMap a_map, const __grid_constant__ TensorMap h_map, float* h,
                    float* tau, uint32_t* parcels, int* tickets, int batch, int n, int first_panel) {
  if (threadIdx.x == 0) signals().init();
  __syncthreads();
  cluster_sync();
  wait_for_previous_step();

  const int own_warp = uniform(threadIdx.x / 32);
  if (warpgroup() == 2) {
    shrink_registers<504 - 2 * kWorkerRegisters>();
    const Job job = {a_map, h_map, h, tau, reinterpret_cast<PackedBand*>(parcels), tickets, batch, n, first_panel};
    if (own_warp == kWorkerWarps + 2) Loader(job).run();
    if (own_warp == kWorkerWarps + 3) Storer(job).run();
  } else {
    grow_registers<kWorkerRegisters>();
    run_worker(own_warp, first_panel);
  }
}

HONE_PLAN(Plan& plan, const Qr& io) {
  if (plan.device.capability != 90 || io.n % 256 != 0 || io.n < 512 || io.n > kRows) return plan.decline();
  const int panels = io.n / kWidth;
  const int64_t strips = int64_t{io.batch} * (panels / 2), parcel_count = 4 * strips;
  const int64_t pairs = min(strips, static_cast<int64_t>(plan.device.multiprocessors / 2));
  const auto tickets = plan.scratch<int>(1 + parcel_count);
  const auto parcels = plan.scratch<uint32_t>(parcel_count * parcel_bands(io.n) * kBandWords);
  plan.launch(kernel("clear_flags"), {.grid = parcel_count / 256 + 1, .block = 256}, tickets, 1 + parcel_count);
  plan.launch(kernel("factor_in_pairs", 240),
              {.grid = 2 * pairs, .block = kThreads, .shared = sizeof(Shared), .cluster = 2, .dependent = true},
              tiles_of(io.a, io.batch, io.n, io.n, kWidth), tiles_of(io.h, io.batch, io.n, io.n, kWidth), io.h, io.tau,
              parcels, tickets, io.batch, io.n, kPanels - panels);
}
