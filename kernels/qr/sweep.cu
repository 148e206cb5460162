// Left-looking Householder QR of 512 x 512 matrices. A block takes one matrix after another.
//
// Two warpgroups of workers hold a strip of 64 columns in registers, which is two panels of 32. A panel ends as
// I - V T V'. One more warp, the courier, moves all data with bulk copies. The headers are in sweep/:
//
//   phase        what the workers do                                                  header
//   1. scale     scale the columns of a new strip                                     strip
//   2. reflect   apply all earlier panels to a new strip, or its first panel to       reflect, products
//                its second, in split FP16 products
//   3. put down  move a panel from registers to shared memory                         strip
//   4. factor    sum its Gram matrix in FP64, and factor that and the top square,     gram, elimination, stages
//                while other warps make T and inverse(U), and judge the factors       followers
//                Then form V, or go a column at a time where that is unsafe           gram, plain
//                Meanwhile, the registers that it has left take new columns           strip
//   5. leave     leave R and V for h, and V and T packed for the strips on the right  results, courier
//
// layout has the shared memory. Every sum has a fixed order, so no result depends on which block has which matrix.
// The code for a panel nearly fills the instruction cache, and a version that outgrew it was far slower.
#include <hone/plan.cuh>

#include "sweep/courier.cuh"
#include "sweep/elimination.cuh"
#include "sweep/followers.cuh"
#include "sweep/gram.cuh"
#include "sweep/plain.cuh"
#include "sweep/reflect.cuh"

// Warps that are four apart share a scheduler and a tensor core, so a solver's partner sleeps while it is busy.
//
//   warp   for the first 16 pivots              for the last 16
//   4      R                                    R, then the lower half of inverse(U)
//   5      L and U in the first quarter         the lower half of T
//   6      L under it, and U on its right       L and U in the last quarter
//   7      the upper half of T                  the same
//   3      the upper half of inverse(U)         the same
//   0                                           the top square of the result
__forceinline__ void eliminate(int own_warp, int panel) {
  HONE_PHASE("solve");
  if (own_warp == 4) GramSolver(panel).run();
  if (own_warp == 5 || own_warp == 6) TopSolver(panel, own_warp == 5 ? 0 : kHalfWidth).run();
  if (own_warp == 5) barrier_arrive(kFirstQuarterDone, 64);
  if (own_warp == 0) barrier_sync(kFirstQuarterDone, 64);
  HONE_PHASE("follow");
  if (own_warp == 7 || own_warp == 5) follow_with_t(panel, own_warp == 7 ? 0 : kHalfWidth);
  if (own_warp == 3 || own_warp == 4) follow_with_inverse(panel, own_warp == 3 ? 0 : kHalfWidth);
  if (own_warp == 0) follow_with_top(panel);
}

// Phases 3 to 5. The second warpgroup takes its new columns while the first sums the Gram matrix, and the first while
// the elimination starts.
__forceinline__ void factor_panel(Strip& strip, Receiver& receiver, int own_warp, int panel, bool blank) {
  const int group = own_warp / 4;
  HONE_PHASE("put down");
  put_down_panel(strip, receiver, group, panel);
  if (group == 0 && !blank) {
    HONE_PHASE("gram");
    sum_gram(own_warp, panel * kWidth);
    barrier_sync(kGramSummed, 128);
    total_gram(own_warp);
    barrier_arrive(kGramTotalled, 128 + 32);
  }
  HONE_PHASE("take");
  put_down_above(strip, group, panel);
  take_columns(strip, receiver, group, panel % 2);
  if (!blank) eliminate(own_warp, panel);
  HONE_PHASE("await factors");
  workers_meet();

  const bool tame = !blank && factors_are_tame();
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
        if (!blank) reflect_new_strip(strip, receiver, group, panel);
      } else if (!blank) {
        reflect<false>(strip, shared().inbox[1].packed, group, panel - 1);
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
    for (int box = 0; box < kBoxes; ++box) shared().filled[box].init(1), shared().emptied[box].init(kWorkerWarps);
    for (auto& stages : shared().progress) {
      for (Barrier& stage : stages) stage.init(1);
    }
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
