// Blocks of 16 x 16 entries, in registers and packed in shared memory, and their products with 22 bits.
#pragma once

#include <hone/bulk.cuh>
#include <hone/memory.cuh>
#include <hone/mma_f16.cuh>

constexpr int kWidth = 16;

__forceinline__ int lane() { return threadIdx.x % 32; }

// 16 x 16 entries, transposed as tensor-core sums. Lane 4g + t has at[h][i] in row 8h + 2t + i % 2, column 2g + i / 2.
struct Block {
  float at[2][4];

  static __forceinline__ int row(int h, int i) { return 8 * h + lane() % 4 * 2 + i % 2; }
  static __forceinline__ int column(int i) { return lane() / 4 * 2 + i / 2; }
  __forceinline__ Halves halves(float scale = 1) const { return split_halves(at[0], at[1], scale); }
};

__forceinline__ Block operator+(Block a, const Block& b) {
#pragma unroll
  for (int i = 0; i < 8; ++i) a.at[i / 4][i % 4] += b.at[i / 4][i % 4];
  return a;
}

__forceinline__ Block operator-(Block a) {
#pragma unroll
  for (int i = 0; i < 8; ++i) a.at[i / 4][i % 4] = -a.at[i / 4][i % 4];
  return a;
}

using Piece = Vector<uint32_t, 4>;  // a row of an 8 x 8 matrix of halves

// Short of registers, the compiler would work a value out again at each use, from slow special registers.
__forceinline__ int kept(int value) { return __shfl_sync(kFullWarp, value, lane()); }

// The pieces that a lane names when its warp moves four 8 x 8 matrices.
struct Places {
  int across = kept(lane());
  int down = kept(lane() % 8 + (lane() & 8) * 2 + (lane() & 16) / 2);  // with the middle two matrices swapped
};

struct PackedBlock {
  Piece high[32], low[32];

  __forceinline__ void put(Places places, const Halves& from) {
    store_matrices(high + places.across, from.high), store_matrices(low + places.across, from.low);
  }

  // As the right operand of a sum over the block's columns if kAcross, and else over its rows.
  template <bool kAcross>
  __forceinline__ Halves get(Places places) const {
    const int piece = kAcross ? places.across : places.down;
    return {load_matrices<kAcross>(high + piece), load_matrices<kAcross>(low + piece)};
  }
};

// A left operand's transpose, as a right operand.
__forceinline__ Halves transposed(const Halves& a) {
  return {{a.high[0], a.high[2], a.high[1], a.high[3]}, {a.low[0], a.low[2], a.low[1], a.low[3]}};
}

// A sum of split products in three chains that overlap.
struct SplitSum {
  Block parts[3] = {};

  __forceinline__ void add(const Halves& a, const Halves& b) {
    mma<false>(parts[0].at, a, b);
    mma<false>(parts[1].at, a, {b.low});
    mma<false>(parts[2].at, {a.low}, b);
  }

  __forceinline__ Block total() const { return parts[0] + parts[1] + parts[2]; }
};
