// Tensor-core products of a warp in FP16, with FP32 sums. They run on capability 80 and later.
//
// A register holds two neighbours. With g = lane / 4 and t = lane % 4, a lane has the pairs that start at these
// entries of d (16 x 8) += a (16 x 16) * b (16 x 8):
//   a: [g][2t], [g + 8][2t], [g][2t + 8], [g + 8][2t + 8]
//   b: [2t][g], [2t + 8][g]
//   d: [g][2t], [g + 8][2t], as four floats
// So two results side by side, once packed, are the left operand of the next product.
#pragma once

#include <hone/memory.cuh>
#ifdef HONE_EMULATOR
#include <hone/emulator/tensor_core.h>
#endif

namespace hone {

__forceinline__ uint32_t pack_halves(float first, float second) {
#ifdef HONE_EMULATOR
  return emulator::to_half(first) | emulator::to_half(second) << 16;
#else
  uint32_t pair;
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  return pair;
#endif
}

__forceinline__ float2 unpack_halves(uint32_t pair) {
#ifdef HONE_EMULATOR
  return {emulator::from_half(pair, 0), emulator::from_half(pair, 1)};
#else
  float2 values;
  asm("{ .reg .f16 x, y; mov.b32 {x, y}, %2; cvt.f32.f16 %0, x; cvt.f32.f16 %1, y; }"
      : "=f"(values.x), "=f"(values.y)
      : "r"(pair));
  return values;
#endif
}

// Eight values rounded to FP16, and what the rounding lost: 22 bits together, for values between 2^-3 and 65,504.
struct Halves {
  Vector<uint32_t, 4> high, low;
};

__forceinline__ Halves split_halves(const float (&first)[4], const float (&second)[4], float scale = 1) {
  Halves halves;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float x = scale * (i < 2 ? first : second)[i % 2 * 2], y = scale * (i < 2 ? first : second)[i % 2 * 2 + 1];
    halves.high[i] = pack_halves(x, y);
    const float2 kept = unpack_halves(halves.high[i]);
    halves.low[i] = pack_halves(x - kept.x, y - kept.y);
  }
  return halves;
}

// Reads four 8 x 8 matrices of halves from shared memory. Lane i names the 16 bytes of row i % 8 of matrix i / 8, and
// gets the pair at [g][2t] of each matrix, or of its transpose.
template <bool kTransposed>
__forceinline__ Vector<uint32_t, 4> load_matrices(const void* row) {
  Vector<uint32_t, 4> r;
#ifdef HONE_EMULATOR
  emulator::load_matrices(r.values, row, kTransposed);
#else
#define HONE_LOAD(suffix)                                                                \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" suffix ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])                          \
               : "r"(shared_address(row))                                                \
               : "memory")
  if constexpr (kTransposed) {
    HONE_LOAD(".trans");
  } else {
    HONE_LOAD("");
  }
#undef HONE_LOAD
#endif
  return r;
}

__forceinline__ void mma_f16(float (&d)[4], const Vector<uint32_t, 4>& a, uint32_t b0, uint32_t b1) {
#ifdef HONE_EMULATOR
  emulator::mma_f16(d, a.values, b0, b1);
#else
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#endif
}

// d (16 x 16) += a * b, where b is two right operands side by side. With kSplit, in three products instead of one.
template <bool kSplit>
__forceinline__ void mma(float (&d)[2][4], const Halves& a, const Halves& b) {
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    if constexpr (kSplit) {
      mma_f16(d[i], a.low, b.high[2 * i], b.high[2 * i + 1]);
      mma_f16(d[i], a.high, b.low[2 * i], b.low[2 * i + 1]);
    }
    mma_f16(d[i], a.high, b.high[2 * i], b.high[2 * i + 1]);
  }
}

}  // namespace hone
