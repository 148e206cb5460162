// The threads that own one strip of 32 columns, and how its rows are dealt to them.
#pragma once

#include <hone/memory.cuh>
#include <hone/reduce.cuh>
#include <hone/sync.cuh>

#include "pairwise.cuh"

constexpr int kWidth = 32;     // columns in a strip, and so reflectors in a panel
constexpr int kTileRows = 16;  // a panel's top square is two tiles

__forceinline__ int lane() { return threadIdx.x % 32; }
__forceinline__ int warp() { return threadIdx.x / 32; }

// For a value that is the same in all lanes. Once the compiler knows that, a branch on it needs no reconvergence.
__forceinline__ int uniform(int value) { return __shfl_sync(kFullWarp, value, 0); }

// Keeps an address in registers. Short of those, the compiler would work it out again at each use.
template <typename T>
__forceinline__ T* settled(T* global) {
#ifndef HONE_EMULATOR
  asm volatile("" : "+l"(global));
  __builtin_assume(__isGlobal(global));
#endif
  return global;
}

// A range of a warp's slots.
struct Slots {
  int first, end;
};

// A cluster of kBlocks blocks. Tiles go round its warps in turn, so that all stay busy as the top rows are finished.
template <int kWarpCount, int kSlotCount, int kBlockCount>
struct Team {
  static_assert(kWarpCount == 4 || kWarpCount == 8, "a panel's top square must lie in one block");
  static constexpr int kWarps = kWarpCount, kSlots = kSlotCount, kBlocks = kBlockCount;
  static constexpr int kSeats = kWarps * kBlocks;

  static __forceinline__ int rank() { return kBlocks > 1 ? cluster_rank() : 0; }
  static __forceinline__ int seat() { return rank() * kWarps + warp(); }
  static __forceinline__ int tile(int slot) { return slot * kSeats + seat(); }
  static __forceinline__ int rank_of(unsigned tile) { return tile % kSeats / kWarps; }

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
template <int kWarps>
struct ColumnReducer {
  float2 partial[2][kWarps][32];

  // Calls that follow one another alternate `turn`, since a slow warp may still be reading the last.
  template <typename Team, typename Op = Sum>
  __forceinline__ float2 reduce(int turn, float2 mine, Op op = {}) {
    partial[turn % 2][warp()][lane()] = mine;
    Team::sync();
    return pairwise<Team::kSeats>(
        [&](int seat) { return Team::in_block(partial[turn % 2], seat / kWarps)[seat % kWarps][lane()]; },
        [&](float2 a, float2 b) { return float2{op(a.x, b.x), op(a.y, b.y)}; });
  }
};
