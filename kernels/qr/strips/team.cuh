// The threads that own one strip of 32 columns, and how its rows are dealt to them.
#pragma once

#include <hone/memory.cuh>
#include <hone/opaque.cuh>
#include <hone/reduce.cuh>
#include <hone/sync.cuh>

#include "pairwise.cuh"
#include "uniform.cuh"

constexpr int kWidth = 32;      // columns in a strip, and so reflectors in a panel
constexpr int kTileRows = 16;   // a panel's top square is two tiles
constexpr int kSchedulers = 4;  // in a multiprocessor, each with a tensor core. A block's warps go round them

__forceinline__ int lane() { return threadIdx.x % 32; }
__forceinline__ int warp() { return threadIdx.x / 32; }

// So many tiles hold these rows and any top square among them.
constexpr int tiles_for(int rows) { return 2 * ceil_div(rows, kWidth); }

// What the factorisation leaves in its output.
enum class Kept {
  compact,   // R over V, and tau. A reflector that has nothing to zero may still turn the sign of its row
  triangle,  // R alone, by columns, with its zeros and LAPACK's signs. The reflectors are left only in the mailbox
};

// A range of a warp's slots.
struct Slots {
  int first, end;
};

// A cluster of kBlocks blocks. Tiles go round all of its schedulers in turn, and round the warps of each, so that all
// stay busy as the top rows are finished.
template <int kWarpCount, int kSlotCount, int kBlockCount>
struct Team {
  static_assert(kWarpCount == 4 || kWarpCount == 8, "a panel's top square must lie in one block");
  static constexpr int kWarps = kWarpCount, kSlots = kSlotCount, kBlocks = kBlockCount;
  static constexpr int kSeats = kWarps * kBlocks;

  static __forceinline__ int rank() { return kBlocks > 1 ? cluster_rank() : 0; }
  static __forceinline__ int seat() {
    return (warp() / kSchedulers * kBlocks + rank()) * kSchedulers + warp() % kSchedulers;
  }
  static __forceinline__ int tile(int slot) { return slot * kSeats + seat(); }
  static __forceinline__ int rank_of(unsigned tile) { return tile / kSchedulers % kBlocks; }
  static __forceinline__ int warp_of(unsigned tile) {
    return tile % kSeats / (kSchedulers * kBlocks) * kSchedulers + tile % kSchedulers;
  }

  // How many of this block's tiles come before `tile`. They are in the order of slot * kWarps + warp.
  static __forceinline__ int own_before(int tile) {
    constexpr int kRound = kSchedulers * kBlocks;
    const int ahead = tile - rank() * kSchedulers + kRound;
    return (ahead / kRound - 1) * kSchedulers + min(ahead % kRound, kSchedulers);
  }

  // A warp's share of the tiles from `first` up to `end`.
  static __forceinline__ Slots slots(int seat, int first, int end) {
    const unsigned ahead = kSeats - 1 - seat;
    return {static_cast<int>((first + ahead) / kSeats), static_cast<int>((end + ahead) / kSeats)};
  }

  // It orders shared memory only.
  static __forceinline__ void sync() { kBlocks > 1 ? cluster_sync_shared() : __syncthreads(); }

  template <typename T>
  static __forceinline__ const T& in_block(const T& shared, int rank) {
    return kBlocks > 1 ? *in_peer(&shared, rank) : shared;
  }
};

// Combines two values for each lane over a team. Every warp gets the same bits, so all take the same branches.
// Reductions that follow one another alternate `turn`, since a slow warp may still be reading the last.
template <int kWarps>
struct ColumnReducer {
  float2 of_warps[2][kWarps][32], of_block[2][32];

  template <typename Team, typename Op = Sum>
  __forceinline__ float2 reduce(int turn, float2 mine, Op op = {}) {
    put(turn, mine);
    __syncthreads();
    offer<Team>(turn, op);
    if (Team::kBlocks > 1) Team::sync();
    return get<Team>(turn, op);
  }

  // The same in three steps, for a caller that has barriers of its own: first of the block, and then of the team.
  __forceinline__ void put(int turn, float2 mine) { of_warps[turn % 2][warp()][lane()] = mine; }

  template <typename Team, typename Op = Sum>
  __forceinline__ void offer(int turn, Op op = {}) {
    if (Team::kBlocks > 1 && warp() == 0) of_block[turn % 2][lane()] = over_warps(turn, op);
  }

  template <typename Team, typename Op = Sum>
  __forceinline__ float2 get(int turn, Op op = {}) const {
    if (Team::kBlocks == 1) return over_warps(turn, op);
    return combine<Team::kBlocks>([&](int rank) { return Team::in_block(of_block[turn % 2], rank)[lane()]; }, op);
  }

 private:
  template <int kCount, typename Term, typename Op>
  static __forceinline__ float2 combine(Term term, Op op) {
    return pairwise<kCount>(term, [&](float2 a, float2 b) { return float2{op(a.x, b.x), op(a.y, b.y)}; });
  }

  template <typename Op>
  __forceinline__ float2 over_warps(int turn, Op op) const {
    return combine<kWarps>([&](int other) { return of_warps[turn % 2][other][lane()]; }, op);
  }
};
