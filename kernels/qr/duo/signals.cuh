// How warps tell each other what is ready: within a team, within a block, and from the first block to the second.
#pragma once

#include <hone/bulk.cuh>

#include "announce.cuh"
#include "duo/board.cuh"

// A team's workers and its clerk take turns.
constexpr int kTeamThreads = 32 * (kSeats + 1);
__forceinline__ void call_clerk(int team) { barrier_arrive(1 + team, kTeamThreads); }
__forceinline__ void await_workers(int team) { barrier_sync(1 + team, kTeamThreads); }
__forceinline__ void call_workers(int team) { barrier_arrive(1 + kTeams + team, kTeamThreads); }
__forceinline__ void await_clerk(int team) { barrier_sync(1 + kTeams + team, kTeamThreads); }

// The third barrier of a team is the workers' own until the strip is posted. Then it is for their second call.
__forceinline__ void meet_workers(int team) { barrier_sync(1 + 2 * kTeams + team, 32 * kSeats); }
__forceinline__ void call_clerk_again(int team) { barrier_arrive(1 + 2 * kTeams + team, kTeamThreads); }
__forceinline__ void await_workers_again(int team) { barrier_sync(1 + 2 * kTeams + team, kTeamThreads); }

// What a signal stands for.
struct Parcel {
  void* start;
  int bytes;
};

__forceinline__ Parcel posted_parcel(int strip) {
  return {shared().board.posted + tiles_before(strip), tiles_of_strip(strip) * int{sizeof(SharedTile)}};
}

__forceinline__ Parcel solved_parcel(int strip, int half) {
  Solutions& solutions = shared().board.solutions[strip];
  return half == 0 ? Parcel{&solutions, sizeof(Solutions) - sizeof(Solution)}
                   : Parcel{&solutions.of[1], sizeof(Solution)};
}

// By a warp of the first block. Once `barrier` has opened, it copies the parcel to the same place in the second block,
// and counts the bytes towards that block's barrier.
__forceinline__ void forward(Parcel parcel, Barrier& barrier) {
  barrier.wait(0);
  show_to_async_units();
  if (lane() == 0) send_bulk(parcel.start, parcel.bytes, barrier, 1);
  __syncwarp();
}

// The two halves of a barrier of the cluster that waits for no load or store. It publishes only new barriers, and what
// was fenced before.
__forceinline__ void arrive_in_cluster() {
#ifndef HONE_EMULATOR
  asm volatile("fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed;" ::: "memory");
#endif
}

__forceinline__ void wait_for_cluster() {
#ifdef HONE_EMULATOR
  cluster_sync();
#else
  asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
}

// Sends the matrix to the slow path.
__forceinline__ void raise_alarm() {
  if (lane() < 2) atomicExch(in_peer(&shared().unsafe, lane()), 1);
  __threadfence();
}

// By all warps of both blocks. The lanes of a warp would take turns, so each strip's signals fall to another warp.
__forceinline__ void prepare_memory(int rank, int warp) {
  if (warp < kStrips && lane() == 0) {
    Signals& signals = shared().signals[warp];
    const bool is_forwarded = warp < first_strip(rank);
    signals.posted.init(is_forwarded ? 1 : kSeats);
    signals.weighed.init(1), signals.solved[0].init(1), signals.solved[1].init(1);
    if (is_forwarded) {
      signals.posted.expect(posted_parcel(warp).bytes);
      for (int half = 0; half < 2; ++half) signals.solved[half].expect(solved_parcel(warp, half).bytes);
    }
  } else if (warp == kWarps - 1) {
    SolverMemory& memory = shared().board.solver;
    const int line = lane() / 4, left = lane() % 4 * 2;
    memory.identity.at<Pair>(place_of(line, left)) = {line == left ? 1.0 : 0.0, line == left + 1 ? 1.0 : 0.0};
    store<2>(&memory.zeros[line][left], {});
    if (lane() == 0) shared().unsafe = 0;
  }
  __syncthreads();
  arrive_in_cluster();
  wait_for_cluster();
}
