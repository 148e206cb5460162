// What the warps of a block share: a ring of 8 KB tiles, and the barriers that go with it.
#pragma once

#include <hone/bulk.cuh>
#include <hone/math.cuh>
#include <hone/mma_f16.cuh>
#include <hone/opaque.cuh>
#include <hone/wgmma.cuh>

constexpr int kN = 1024;
constexpr int kWidth = 64;            // of a block of columns, and the height of a tile
constexpr int kBlocks = kN / kWidth;  // blocks of columns, and tiles in each
constexpr int kWorkers = 256;         // the threads that hold columns
constexpr int kWriters = 64;          // and those that write `h`
constexpr int kSlots = 24;
constexpr int kInputSlots = 2 * kBlocks;  // that a block of FP32 columns passes through
constexpr int kStride = kWidth + 4;       // of an FP32 square in shared memory

// All FP16 tiles of the matrix are transposed: a row of the tile is a column of the matrix.
using HalfTile = Tile<Fp16, kWidth, kWidth>;
using InputTile = Tile<float, kWidth, kWidth / 2>;
using Fragment = Fragments<Fp16, kWidth>;
using Words = Vector<uint32_t, 4>;
using Square = float[kWidth][kStride];

enum NamedBarrier {
  kAllWorkers = 1,
  kOwnGroup = 2,  // and 3
  kVectorsReady = 4,
  kOverlapsReady,
  kTriangleReady,
  kDotsReady,  // and the next three: for each warpgroup, two that take turns
};

// Reflector block k is stored as the kBlocks - k tiles of V, from the bottom up, and then T - I. This is where it
// starts.
constexpr int first_tile_of(int k) { return k * (kBlocks + 1) - k * (k - 1) / 2; }
constexpr int kStoredTiles = first_tile_of(kBlocks);

// A place in the sequence of tiles that passes through the ring.
struct Place {
  unsigned slot = 0, lap = 0;

  // At most kSlots further.
  __forceinline__ Place operator+(unsigned tiles) const {
    const bool wraps = slot + tiles >= kSlots;
    return {wraps ? slot + tiles - kSlots : slot + tiles, lap + wraps};
  }
};

struct Shared {
  HalfTile slots[kSlots];
  union {
    Words partial[2][4][128];  // the two warpgroups' shares of C'V
    Square gram;               // of a panel, as it is eliminated
  };
  union {
    Square r;         // a finished tile on its way to the writers
    Square top;       // a panel's top tile as it is eliminated, with each row's inverse pivot after it
    Square overlaps;  // V'V
  };
  Barrier full[kSlots], empty[kSlots];
  Barrier published[kBlocks][2];  // V, and T, of a reflector block are in global memory
  Barrier strip_of_r[kWidth / 8];
  Barrier written[kBlocks];    // a tile of this block's latest V has gone to `h`
  Barrier sent;                // and all its tiles have gone to the other columns
  Barrier r_full, r_empty[2];  // the latter take turns, so that nobody waits a lap early
  float largest[8];
  PowerOfTwo power;  // by which the matrix is scaled

  // By one warp.
  __forceinline__ void init() {
    const int i = threadIdx.x;
    if (i < kSlots) full[i].init(1), empty[i].init(kWorkers / 32);
    published[i / 2][i % 2].init(1);
    if (i < kWidth / 8) strip_of_r[i].init(1);
    if (i < kBlocks) written[i].init(kWriters);
    if (i < 2) r_empty[i].init(kWriters);
    if (i == 0) sent.init(1), r_full.init(128);
  }

  __forceinline__ HalfTile& at(Place place) {
#ifdef HONE_EMULATOR
    return slots[place.slot];
#else  // in 32 bits
    return *static_cast<HalfTile*>(
        __cvta_shared_to_generic(shared_address(slots) + place.slot * unsigned{sizeof(HalfTile)}));
#endif
  }
  __forceinline__ HalfTile& wait(Place place) {
    full[place.slot].wait(place.lap);
    return at(place);
  }
  // By each of the kWarps warps that have read the tile.
  template <int kWarps>
  __forceinline__ void release(Place place) {
    if (threadIdx.x % 32 < 8 / kWarps) empty[place.slot].arrive();
  }
};

// The shuffle lets the compiler see that it is the same in all lanes.
__forceinline__ unsigned warp_index() { return __shfl_sync(kFullWarp, threadIdx.x / 32, 0); }

// Which of a matrix's two blocks this is. The shuffle keeps each role's copy apart, and in a uniform register.
__forceinline__ int pair_rank() { return __shfl_sync(kFullWarp, blockIdx.x % 2, 0); }

// threadIdx.x, read anew, so that addresses made from it are not hoisted out of the main loop, where registers are
// short.
__forceinline__ unsigned thread_index() {
  const unsigned index = thread_from_here();
#ifndef HONE_EMULATOR
  __builtin_assume(index < 384);
#endif
  return index;
}

// The 16 bytes `piece` of a row of a swizzled tile.
__forceinline__ uint32_t* piece_of(HalfTile& tile, unsigned row, unsigned piece) {
  return reinterpret_cast<uint32_t*>(&tile) + (row * 32 + (piece ^ row % 8) * 4);
}

// A lane has parts of rows g and g + 8 of its warp's 16. If kPaired, those stand for rows 2g and 2g + 1.
template <bool kPaired>
__forceinline__ void store_fragment(HalfTile& tile, const Fragment& from) {
  const unsigned thread = thread_index(), lane = thread % 32;
  const auto row = [&](unsigned g, unsigned second) {
    return thread % 128 / 32 * 16 + (kPaired ? 2 * g + second : g + 8 * second);
  };
#pragma unroll
  for (int s = 0; s < 4; ++s) {
    const auto& words = from.steps[s];
#ifdef HONE_EMULATOR
    for (int i = 0; i < 4; ++i) piece_of(tile, row(lane / 4, i % 2), 2 * s + i / 2)[lane % 4] = words[i];
#else
    const unsigned own = row(lane % 8, lane / 8 % 2);
    const unsigned address = shared_address(&tile) + own * 128 + (lane / 16 ^ own % 8) * 16;
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address ^ 32 * s),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
#endif
  }
}

__forceinline__ void clear(float (&sums)[32]) {
#pragma unroll
  for (float& sum : sums) sum = 0;
}

__forceinline__ __half2 as_halves(uint32_t word) { return *reinterpret_cast<const __half2*>(&word); }
