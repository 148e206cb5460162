// What sweep.cu and pairs.cu share: a warp's tile of a panel of 32 columns, and a warpgroup's product with a band.
#pragma once

#include <hone/memory.cuh>
#include <hone/opaque.cuh>
#include <hone/sync.cuh>
#include <hone/wgmma.cuh>

constexpr int kTileRows = 16;  // a warp's part of a panel at one time

// thread_from_here() keeps addresses from being worked out early, and then spilled.
__forceinline__ int lane() { return thread_from_here() % 32; }

// For a tight loop. The shuffle keeps it in a register.
__forceinline__ int held_lane() { return __shfl_sync(kFullWarp, lane(), lane()); }

// One for the warp, once all of its lanes are here.
__forceinline__ void warp_arrives(Barrier& barrier) {
  __syncwarp();
  if (lane() == 0) barrier.arrive();
}

// Rows of 128 bytes, swizzled as in a Tile.
template <typename T, int kCount>
struct alignas(1024) Swizzled {
  static constexpr int kColumns = 128 / sizeof(T);
  T values[kCount][kColumns];

  // `first` is a multiple of 8. It is given apart, since the swizzle does not depend on it.
  __forceinline__ T& at(int first, int row, int column) {
    return (values + first)[row][column ^ (row & 7) * (kColumns / 8)];
  }
};

// 16 rows of 32 columns, in the layout of the sums of four products. The order of the rows avoids bank conflicts.
template <typename Real>
struct WarpTile {
  Real values[4][4];

  static constexpr int row_of_lanes(unsigned g) { return g % 4 * 2 + g / 4; }
  static __forceinline__ int row(int i) { return row_of_lanes(lane() / 4) + i / 2 * 8; }
  static __forceinline__ int column(int b, int i) { return 8 * b + lane() % 4 * 2 + i % 2; }

  // For tile `part` of a square, calls visit(entry, b, i, how far it lies below the diagonal).
  template <typename Visit>
  __forceinline__ void each(int part, Visit visit) {
    const int below = part * kTileRows + row(0) - column(0, 0);
#pragma unroll
    for (int e = 0; e < 16; ++e) visit(values[e / 4][e % 4], e / 4, e % 4, below + e % 4 / 2 * 8 - e / 4 * 8 - e % 2);
  }

  template <typename To>
  __forceinline__ WarpTile<To> as() const {
    WarpTile<To> tile;
#pragma unroll
    for (int i = 0; i < 16; ++i) tile.values[i / 4][i % 4] = static_cast<To>(values[i / 4][i % 4]);
    return tile;
  }
};

using FloatTile = WarpTile<float>;
using DoubleTile = WarpTile<double>;

using BandSums = float[16];

// A product sums down the rows of a packed band, or across its reflectors.
enum class Sense { down, across };

// The upper word of a descriptor: rows of 128 bytes as in a Tile, with 1,024 bytes from each eight to the next.
constexpr uint32_t kSwizzledRows = 1 << 30 | 1024 / 16;

// One wgmma of 64 x 32 x 16. wgmma.cuh has neither that width, nor a choice of the parts that make up a product.
template <Sense kSense>
__forceinline__ void start_part(BandSums& d, const Vector<uint32_t, 4>& a, uint32_t b, bool accumulate) {
#ifdef HONE_EMULATOR
  emulator::start_product(
      {Element::f16, 32, accumulate, kSense == Sense::down, d, a.values, 0, uint64_t{kSwizzledRows} << 32 | b});
#else
  asm volatile(
      "{ .reg .pred p; .reg .b64 b; setp.ne.b32 p, %21, 0; mov.b64 b, {%20, %23};"
      " wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16"
      " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15}, {%16,%17,%18,%19}, b, p, 1, 1, %22; }"
      : HONE_EIGHT(0), HONE_EIGHT(8)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b), "r"(int{accumulate}), "n"(int{kSense == Sense::down}),
        "n"(kSwizzledRows));
#endif
}
