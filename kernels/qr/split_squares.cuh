// Squares of 32 x 32 as two FP16 halves in shared memory, and a warpgroup's products with them (Hopper only).
#pragma once

#include <hone/mma_f16.cuh>

namespace split_squares {

// A piece is eight rows of one column, so eight pieces are a core matrix of `wgmma`, in either direction.
using Piece = Vector<uint32_t, 4>;
struct alignas(128) SplitSquare {
  Piece pieces[4][2][32];  // [rows / 8][high, low][column]
};

// Distances, in pieces. An operand is named by its place, which is its address in the same unit.
constexpr int kToLow = 32, kEightRows = 2 * kToLow, kToNextSquare = 4 * kEightRows;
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

template <Over kOver, bool kNegated = false, int kCount>
void start_mma(float (&d)[kCount], Piece a, uint32_t b, bool accumulate) {
  for (int i = 0; i < 4 && kNegated; ++i) a[i] ^= 0x80008000;
  for (int i = 0; i < kCount && !accumulate; ++i) d[i] = 0;
  for (int i = 0; i < kCount / 4; ++i) {
    const int outer = 8 * i + threadIdx.x % 32 / 4, inner = threadIdx.x % 4 * 2;
    mma_f16(reinterpret_cast<float(&)[4]>(d[4 * i]), a, pair_at(b, kOver, outer, inner),
            pair_at(b, kOver, outer, inner + 8));
  }
}

template <Over kOverOfA, int kCount>
void start_shared_mma(float (&d)[kCount], uint32_t a, uint32_t b, bool accumulate) {
  Piece left;
  for (int i = 0; i < 4; ++i) {
    left[i] = pair_at(a, kOverOfA, threadIdx.x / 32 % 4 * 16 + i % 2 * 8 + threadIdx.x % 32 / 4,
                      i / 2 * 8 + threadIdx.x % 4 * 2);
  }
  start_mma<Over::rows>(d, left, b, accumulate);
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

#define SQUARES_4(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SQUARES_16(d, i) SQUARES_4(d, i), SQUARES_4(d, i + 4), SQUARES_4(d, i + 8), SQUARES_4(d, i + 12)
#define SQUARES_FIRST_16 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15"

// d += a b over 16 terms, with a in registers.
template <Over kOver, bool kNegated = false>
__forceinline__ void start_mma(Sums& d, const Piece& a, uint32_t b, bool accumulate) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %21, 0; wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 "
      "{" SQUARES_FIRST_16 "}, {%16,%17,%18,%19}, %20, p, %22, 1, %23; }"
      : SQUARES_16(d, 0)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor(b, kOver)), "r"(int{accumulate}),
        "n"(kNegated ? -1 : 1), "n"(int{kOver == Over::columns}));
}

// The same with a in shared memory, over the rows of b. With 32 sums, b's low halves are 32 more columns.
template <Over kOverOfA, int kCount>
__forceinline__ void start_shared_mma(float (&d)[kCount], uint32_t a, uint32_t b, bool accumulate) {
  if constexpr (kCount == 16) {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %18, 0; wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 "
        "{" SQUARES_FIRST_16 "}, %16, %17, p, 1, 1, %19, 0; }"
        : SQUARES_16(d, 0)
        : "l"(descriptor(a, kOverOfA)), "l"(descriptor(b, Over::rows)), "r"(int{accumulate}),
          "n"(int{kOverOfA == Over::columns}));
  } else {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %34, 0; wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
        "{" SQUARES_FIRST_16
        ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, "
        "%32, %33, p, 1, 1, %35, 0; }"
        : SQUARES_16(d, 0), SQUARES_16(d, 16)
        : "l"(descriptor(a, kOverOfA)), "l"(descriptor(b, Over::rows)), "r"(int{accumulate}),
          "n"(int{kOverOfA == Over::columns}));
  }
}

__forceinline__ void begin_mmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__forceinline__ void commit_mmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int kPending = 0>
__forceinline__ void wait_for_mmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving uses of sums across this point.
__forceinline__ void pin(Sums& d) { asm volatile("" : SQUARES_16(d, 0)); }
#endif

}  // namespace split_squares
