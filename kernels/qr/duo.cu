// Householder QR of a 176 x 176 matrix that stays, in FP64, in the registers of a cluster of two blocks.
//
// A strip C is 16 columns. It belongs to a team of three workers, warps that hold its tiles of 8 rows in turn, and a
// clerk. From the diagonal down it becomes two panels of 8 columns. Let P be a panel, B its top square, and R the
// Cholesky factor of P'P in Householder's signs. Then the panel's reflectors do this to a strip:
//
//   X = inverse(R)' P'C,   W = inverse(B - R) (X - top of C),   top of C = X,   rest of C += (rest of P) W.
//
// That needs neither V nor T, so panels are posted before they are factored. A team goes through these phases (the
// headers are in duo/, where squares.cuh, board.cuh and signals.cuh have the layout of the data and the barriers):
//
//   phase          who       what                                                             header
//   1. read        workers   widen their tiles, which then need no scaling                    worker
//   2. multiply    workers   sum P'C for a posted strip, while that is being solved           worker
//   3. weigh       clerk     makes X and W, and writes X as rows of R                         clerk
//   4. update      workers   add P W, and go back to 2 until no strip is left before theirs   worker
//   5. post        workers   leave the strip for those on its right, and sum its P'P          worker
//   6. solve       clerk     makes the two inverses for each panel, and measures them         solver, guard
//   7. write       workers   form and write V, tau, and the squares of R on the diagonal      reflectors
//   8. slow path   all       redo the matrix column by column, if a panel failed the guard    plain
//
// The first block has the strips on the left, so data flow only one way. Every sum has a fixed order.
#include <hone/plan.cuh>

#include "duo/clerk.cuh"
#include "duo/plain.cuh"
#include "duo/reflectors.cuh"
#include "duo/worker.cuh"

constexpr int kEarlyStrips = 2;  // are read before all else, since the first solve and the first update wait for them

// Phases 2 to 5 of a worker, for the strip in `entries` and any that its team takes later.
__forceinline__ void work(Worker::Entries& entries, const float* a, int rank, int team, int seat) {
#pragma unroll 1
  for (int strip = first_strip(rank) + team;; strip += kTeams) {
    Worker(entries, team, seat).run(strip);
    if (rank > 0) return;

    // Each worker forwards one of the strip's three parcels.
    Signals& signals = shared().signals[strip];
    const Parcel parcel = seat < 2 ? solved_parcel(strip, seat) : posted_parcel(strip);
    Barrier& ready = seat < 2 ? signals.solved[seat] : signals.posted;
    if (strip + kTeams >= kLeftStrips) return forward(parcel, ready);
    Worker::read(entries, a, seat, strip + kTeams);
    forward(parcel, ready);
    await_clerk(team);
  }
}

// Phase 7 of a worker, for one half of its team's strips. It keeps out of the solver's way for as long as it can.
__forceinline__ void write_panels(float* h, float* tau, int rank, int team, int half) {
  const int first = first_strip(rank), end = end_strip(rank);
  Signals& last = shared().signals[end - 1];
  (rank == 0 ? last.solved[1] : last.posted).wait(0);
#pragma unroll 1
  for (int strip = first + team; strip < end; strip += kTeams) {
    write_panel(strip, half, shared().board.notes[strip - first][half], h, tau);
  }
}

// The panels would reflect such a first column, where LAPACK leaves it and its sign alone. The whole block calls it.
__forceinline__ bool starts_triangular(const float* a) {
  const int row = threadIdx.x + 1;
  return a[kN] == 0 && __syncthreads_and(row >= kN || a[row * kN] == 0);
}

template <int kBlocks>
__global__ __launch_bounds__(32 * kWarps, 1) void factor_matrix(const float* a, float* h, float* tau) {
  const int64_t matrix = blockIdx.x / kBlocks;
  a += matrix * kN * kN, h += matrix * kN * kN, tau += matrix * kN;
  const int rank = cluster_rank(), warp = uniform(threadIdx.x / 32);

  // Warps go round the four schedulers, so the clerks have one to themselves. Beside the workers' runs of tensor-core
  // products, other instructions in FP64 would not get their turn.
  const int team = warp >> 2, seat = warp & 3, first = first_strip(rank) + team;
  Worker::Entries entries = {};
  if (seat < kSeats && first < kEarlyStrips) Worker::read(entries, a, seat, first);
  prepare_memory(rank, warp);

  if (seat == kSeats) {
#pragma unroll 1
    for (int strip = first; strip < end_strip(rank); strip += kTeams) {
      if (strip > first) call_workers(team);  // the desk is free again
      Clerk(rank, team, strip, h).run();
    }
    arrive_in_cluster();
  } else {
    if (first >= kEarlyStrips) Worker::read(entries, a, seat, first);
    work(entries, a, rank, team, seat);
    arrive_in_cluster();
    if (seat < 2) write_panels(h, tau, rank, team, seat);
  }

  HONE_PHASE("end");
  const bool is_triangular = starts_triangular(a);
  wait_for_cluster();
  if (shared().unsafe || is_triangular) {
    cluster_sync();  // all that was written so far is to be overwritten
    factor_plainly(a, h, tau, rank, warp);
  }
}

static_assert(kTeams <= kLeftStrips && kStrips - kLeftStrips == kTeams, "only the first block reuses a team");

HONE_PLAN(Plan& plan, const Qr& io) {
  if (io.n != kN || plan.device.capability != 90) return plan.decline();
  plan.launch(kernel("factor_matrix", 2),
              {.grid = 2 * io.batch, .block = 32 * kWarps, .shared = sizeof(Memory), .cluster = 2}, io.a, io.h, io.tau);
}
