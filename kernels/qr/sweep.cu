// Left-looking Householder QR of 512 x 512 matrices. A block takes one matrix after another.
//
// Two warpgroups of workers hold a strip of 64 columns in registers, which is two panels of 32. A panel ends as
// I - V T V'. One more warp, the courier, moves all data with bulk copies. The headers are in sweep/:
//
//   phase        what the workers do                                                  header
//   1. scale     scale the columns of a new strip                                     strip
//   2. reflect   apply all earlier panels to a new strip, or its first panel to       reflect
//                its second, in split FP16 products
//   3. put down  move a panel from registers to shared memory                         strip
//   4. factor    factor it from its Gram matrix in FP64,                              gram, elimination
//                or a column at a time where that is unsafe.                          plain
//                Meanwhile, the registers that it has left take new columns           strip
//   5. leave     leave R and V for h, and V and T packed for the strips on the right  results, courier
//
// layout has the shared memory. Every sum has a fixed order, so no result depends on which block has which matrix.
#include <hone/plan.cuh>

#include "sweep/courier.cuh"
#include "sweep/elimination.cuh"
#include "sweep/gram.cuh"
#include "sweep/plain.cuh"
#include "sweep/reflect.cuh"

// Phases 3 to 5. The second warpgroup takes its new columns while the first sums the Gram matrix, and the first while
// the elimination starts.
__forceinline__ void factor_panel(Strip& strip, Receiver& receiver, int own_warp, int panel, bool blank) {
  const int group = own_warp / 4;
  HONE_PHASE("put down");
  const float unscale = put_down_panel(strip, own_warp, panel);
  HONE_PHASE("gram");
  if (group == 0 && !blank) {
    sum_gram(own_warp, panel * kWidth);
    barrier_arrive(kGramSummed, kWorkers);
  }
  HONE_PHASE("take");
  put_down_above(strip, group, panel, unscale);
  take_columns(strip, receiver, group, panel % 2);
  if (group == 1 && !blank) {
    copy_top(own_warp % 4, panel * kWidth);
    HONE_PHASE("await gram");
    barrier_sync(kGramSummed, kWorkers);
    HONE_PHASE("total");
    shared().next_tile = 4;
    total_gram(own_warp % 4);
    barrier_sync(kGramTotalled, 128);
  }
  HONE_PHASE("eliminate");
  if (!blank) factor_squares(own_warp);
  workers_meet();

  const bool tame = !blank && __all_sync(kFullWarp, shared().tame);
  tame ? finish_by_gram(own_warp, panel) : factor_plainly(own_warp, panel, blank);
  HONE_PHASE("leave");
  show_to_async_units();
  warp_arrives(shared().factored);
  workers_meet();
}

__forceinline__ void run_worker(int batch) {
  const int own_warp = warp(), group = own_warp / 4;
  Receiver receiver;
  Strip strip = {};
#pragma unroll 1
  for (int half = 0; half < 2; ++half) take_columns(strip, receiver, group, half), workers_meet();

  bool blank = false;
  do {
#pragma unroll 1
    for (int panel = 0; panel < kPanels; ++panel) {
      if (panel % 2 == 0) {
        HONE_PHASE("scale");
        scale_far_columns(strip, group);
        blank = strip_is_blank();
#pragma unroll 1
        for (int earlier = 0; earlier < (blank ? 0 : panel); ++earlier) {
          HONE_PHASE("await");
          reflect<true>(strip, receiver.open(earlier % 2).packed, own_warp, earlier, earlier);
          receiver.close(earlier % 2);
        }
      } else if (!blank) {
        reflect<false>(strip, shared().inbox[1].packed, own_warp, panel - 1, 1);
      }
      factor_panel(strip, receiver, own_warp, panel, blank);
    }
  } while (__all_sync(kFullWarp, shared().next_matrix < batch));
}

__global__ void start_queue(int* queue, int first) {
  let_next_step_start();
  *queue = first;
}

template <int kWorkerRegisters>
__global__ void __launch_bounds__(kThreads, 1)
    factor_matrices(const __grid_constant__ TensorMap a_map, const __grid_constant__ TensorMap h_map, float* h,
                    float* tau, uint32_t* archives, int* queue, int batch) {
  if (threadIdx.x == 0) {
    for (int box = 0; box < 2; ++box) shared().filled[box].init(1), shared().emptied[box].init(kWorkerWarps);
    shared().factored.init(kWorkerWarps), shared().sent.init(1);
    show_to_async_units();
  }
  __syncthreads();
  wait_for_previous_step();

  if (warpgroup() == 2) {
    shrink_registers<504 - 2 * kWorkerRegisters>();
    uint32_t* archive = archives + blockIdx.x * kPanels * kPackedWords;
    if (warp() == kWorkerWarps + 3) Courier{a_map, h_map, h, tau, archive, queue, batch}.run();
  } else {
    grow_registers<kWorkerRegisters>();
    run_worker(batch);
  }
}

HONE_PLAN(Plan& plan, const Qr& io) {
  if (io.n != kN || plan.device.capability != 90) return plan.decline();
  const int blocks = min(io.batch, plan.device.multiprocessors);
  const auto queue = plan.scratch<int>(1);
  const auto archives = plan.scratch<uint32_t>(int64_t{blocks} * kPanels * kPackedWords);
  plan.launch(kernel("start_queue"), {.grid = 1, .block = 1}, queue, blocks);
  plan.launch(kernel("factor_matrices", 240),
              {.grid = blocks, .block = kThreads, .shared = sizeof(Shared), .dependent = true},
              tiles_of(io.a, io.batch, kN, kN, kFetchedRows), tiles_of(io.h, io.batch, kN, kN, kWidth), io.h, io.tau,
              archives, queue, io.batch);
}
