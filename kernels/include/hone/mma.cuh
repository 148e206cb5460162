// Tensor-core products of a warp, in TF32 and FP64. They run on capability 80 and later.
//
// With g = lane / 4 and t = lane % 4, a lane holds these entries of d (16 x 8) += a (16 x 8) * b (8 x 8):
//   a: [g][t], [g + 8][t], [g][t + 4], [g + 8][t + 4]
//   b: [t][g], [t + 4][g]
//   d: [g][2t], [g][2t + 1], [g + 8][2t], [g + 8][2t + 1]
#pragma once

#ifdef HONE_EMULATOR
#include <hone/emulator/tensor_core.h>
#endif

namespace hone {

// Rounds to 11 significant bits. The instruction itself would truncate, which triples the error of a long sum.
__forceinline__ float round_tf32(float x) { return __uint_as_float((__float_as_uint(x) + 0x1000) & 0xffffe000); }

__forceinline__ void mma_tf32(float (&d)[4], const float (&a)[4], const float (&b)[2]) {
#ifdef HONE_EMULATOR
  emulator::mma_tf32(d, a, b);
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(__float_as_uint(a[0])), "r"(__float_as_uint(a[1])), "r"(__float_as_uint(a[2])), "r"(__float_as_uint(a[3])),
        "r"(__float_as_uint(b[0])), "r"(__float_as_uint(b[1])));
#endif
}

// An operand of kCount values for each lane. If kSplit, it keeps what rounding lost: 21 bits instead of 11.
template <int kCount, bool kSplit>
struct Tf32 {
  float high[kCount], low[kCount];

  Tf32() = default;
  __forceinline__ Tf32(const float (&values)[kCount]) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      high[i] = round_tf32(values[i]);
      low[i] = round_tf32(values[i] - high[i]);
    }
  }
};

// d += a * b in one instruction, or in three if the operands are split. Those are summed apart from d, because tensor
// cores cut every sum short, and a long one would lose what the split has kept.
template <bool kSplit>
__forceinline__ void mma(float (&d)[4], const Tf32<4, kSplit>& a, const Tf32<2, kSplit>& b) {
  if constexpr (kSplit) {
    float product[4] = {};
    mma_tf32(product, a.low, b.high);
    mma_tf32(product, a.high, b.low);
    mma_tf32(product, a.high, b.high);
#pragma unroll
    for (int i = 0; i < 4; ++i) d[i] += product[i];
  } else {
    mma_tf32(d, a.high, b.high);
  }
}

// d (16 x 8) += a (16 x 4) * b (4 x 8) in FP64. A lane holds a[g][t], a[g + 8][t] and b[t][g].
__forceinline__ void mma_f64(double (&d)[4], double a_top, double a_bottom, double b) {
#ifdef HONE_EMULATOR
  emulator::mma_f64(d, a_top, a_bottom, b);
#elif __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a_top), "d"(a_bottom), "d"(b));
#else
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%4}, {%6}, {%0,%1};"
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%5}, {%6}, {%2,%3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a_top), "d"(a_bottom), "d"(b));
#endif
}

}  // namespace hone
