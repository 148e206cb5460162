// Squares of 32 x 32 as two FP16 halves in shared memory, and a warpgroup's products with them (Hopper only).
#pragma once

#include <hone/mma_f16.cuh>

namespace ring {

constexpr int kWidth = 32;  // columns in a strip, and so reflectors in a panel

__forceinline__ int lane() { return threadIdx.x % 32; }
__forceinline__ int warp() { return threadIdx.x / 32; }

// For a value that is the same in all lanes. Once the compiler knows that, a branch on it needs no reconvergence.
__forceinline__ int uniform(int value) { return __shfl_sync(kFullWarp, value, 0); }

// A piece is eight rows of one column, so eight pieces are a core matrix of `wgmma`, in either direction.
using Piece = Vector<uint32_t, 4>;
struct alignas(128) SplitSquare {
  Piece pieces[4][2][kWidth];  // [rows / 8][high, low][column]
};

// Distances, in pieces. An operand is named by its place, which is its address in the same unit.
constexpr int kToLow = kWidth, kEightRows = 2 * kWidth;
__forceinline__ uint32_t place_of(const SplitSquare& square) { return shared_address(&square) / sizeof(Piece); }

// A warpgroup's 64 x 32 sums. With lane = 4g + t, entry 4i + 2h + e is at [16 warp + 8h + g][8i + 2t + e].
using Sums = float[16];

enum class Over { rows, columns };  // what a product sums over, in its operand from shared memory

// Eight neighbouring values as a piece. Of Sums, they are a left operand of 64 x 16.
__forceinline__ Halves split_eight(const float* values) {
  return split_halves({values[0], values[1], values[2], values[3]}, {values[4], values[5], values[6], values[7]});
}

#ifdef HONE_EMULATOR
inline uint32_t pair_at(uint32_t place, Over over, int outer, int inner) {
  const auto at = [&](int k) -> uint32_t {
    const int row = over == Over::rows ? k : outer, column = over == Over::rows ? outer : k;
    return reinterpret_cast<const uint16_t*>(dynamic_shared<Piece>() + place + row / 8 * kEightRows + column)[row % 8];
  };
  return at(inner) | at(inner + 1) << 16;
}

template <Over kOver>
void start_mma(Sums& d, const Piece& a, uint32_t b, bool accumulate) {
  for (int i = 0; i < 16 && !accumulate; ++i) d[i] = 0;
  for (int i = 0; i < 4; ++i) {
    const int outer = 8 * i + lane() / 4, inner = lane() % 4 * 2;
    mma_f16(reinterpret_cast<float(&)[4]>(d[4 * i]), a, pair_at(b, kOver, outer, inner),
            pair_at(b, kOver, outer, inner + 8));
  }
}

inline void begin_mmas() {}
inline void commit_mmas() {}
template <int kPending = 0>
void wait_for_mmas() {}
inline void pin(Sums&) {}
#else
__forceinline__ uint64_t descriptor(uint32_t place, Over over) {
  const uint32_t inner = over == Over::rows ? kEightRows : 8, outer = over == Over::rows ? 8 : kEightRows;
  return uint64_t{outer} << 32 | (place + (inner << 16));
}

#define RING_4(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define RING_16(d) RING_4(d, 0), RING_4(d, 4), RING_4(d, 8), RING_4(d, 12)

// d += a b over 16 terms, with a in registers.
template <Over kOver>
__forceinline__ void start_mma(Sums& d, const Piece& a, uint32_t b, bool accumulate) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %21, 0; wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 "
      "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15}, {%16,%17,%18,%19}, %20, p, 1, 1, %22; }"
      : RING_16(d)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor(b, kOver)), "r"(int{accumulate}),
        "n"(int{kOver == Over::columns}));
}

__forceinline__ void begin_mmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__forceinline__ void commit_mmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int kPending = 0>
__forceinline__ void wait_for_mmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving uses of sums across this point.
__forceinline__ void pin(Sums& d) { asm volatile("" : RING_16(d)); }
#endif

}  // namespace ring
