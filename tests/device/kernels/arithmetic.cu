// Intrinsics on values whose results follow from their definitions. `one` keeps the compiler from folding them.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <hone/narrow.cuh>

#include "expect.cuh"

void check_rounding(int* failed_line, float one) {
  const float tiny = one * 0x1p-30f, above = 1 + 0x1p-23f, below = 1 - 0x1p-24f;
  EXPECT(__fadd_rn(one, tiny) == 1 && __fadd_ru(one, tiny) == above && __fadd_rd(one, tiny) == 1);
  EXPECT(__fsub_rz(one, tiny) == below && __fsub_rd(-one, tiny) == -above && __fmaf_ru(one, one, tiny) == above);
  EXPECT(__fdiv_ru(one, 3) == nextafterf(__fdiv_rd(one, 3), 1) && __fsqrt_ru(2 * one) > __fsqrt_rd(2 * one));
  EXPECT(__dadd_ru(one, 0x1p-80) == 1 + 0x1p-52 && __dmul_rn(one, 3) == 3 &&
         __double2float_ru(1 + double{tiny}) == above);
  EXPECT(__float2int_rn(2.5f * one) == 2 && __float2int_rd(-0.5f * one) == -1 && __float2int_ru(0.5f * one) == 1);
  EXPECT(__float2int_rz(1e20f * one) == INT_MAX && __float2uint_rn(-one) == 0 && __float2int_rn(NAN * one) == 0);
  EXPECT(__int2float_ru(16777216 + int(one)) == 16777218.f && __double2ll_rn(-1e30 * one) == LLONG_MIN);
}

void check_math(int* failed_line, float one) {
  static_assert(sizeof(sqrt(one)) == 4 && sizeof(fma(one, one, one)) == 4 && sizeof(rsqrt(one)) == 4 &&
                sizeof(sqrt(1.0)) == 8);
  EXPECT(abs(-one / 2) == 0.5f && isinf(one / (one - 1)) && !isnan(one) && signbit(-one) && isfinite(one));
  EXPECT(sinpif(one) == 0 && cospif(one / 2) == 0 && cospif(3 * one) == -1 && normcdff(one - 1) == 0.5f);
  static_assert(sizeof(fmax(one, 0)) == 4 && sizeof(pow(one, 2)) == 4 && sizeof(rsqrt(4)) == 8);
  float sine, cosine;
  __sincosf(one, &sine, &cosine);
  EXPECT(fabsf(sine / cosine - __tanf(one)) < 1e-4f && __saturatef(2 * one) == 1);
}

void check_bits(int* failed_line, unsigned one) {
  EXPECT(__brev(one) == 0x80000000 && __popcll(-1LL * one) == 64 && __clzll(one) == 63 &&
         __ffsll(one * (1LL << 40)) == 41);
  EXPECT(__funnelshift_l(0x80000000, one, 33) == 3 && __funnelshift_rc(0, one, 40) == 1 &&
         __fns(0b10110 * one, 0, 3) == 4);
  EXPECT(__mulhi(-int(one), 2) == -1 && __umul64hi(one * (1ULL << 63), 4) == 2 && __mul24(0xffffff * one, 2) == -2);
  EXPECT(__dp4a(int(0x01ff0203 * one), 0x02020202, 1) == 11 && __sad(-int(one), 2, 4) == 7);
  EXPECT(__vadd4(0x01ff * one, 0x0102) == 0x0201 && __vaddus4(0x01ff * one, 0x0102) == 0x02ff);
  EXPECT(__vsubss4(0x80 * one, 1) == 0x80 && __vmaxs2(0xffff0001 * one, 2) == 2 && __vcmpeq4(one, 2) == 0xffffff00);
}

template <typename Pair>
void check_halves(int* failed_line, Pair pair) {  // of 4 and 0.25
  EXPECT(float(__hfma2(pair, pair, pair).x) == 20 && float(h2sqrt(pair).y) == 0.5f && float(h2rcp(pair).x) == 0.25f);
  EXPECT(float(__hmul2(pair, pair).y) == 0.0625f && float((pair + pair).x) == 8 && float(__hmax(pair.x, pair.y)) == 4);
  EXPECT(float(hexp2(pair.x)) == 16 && float(hceil(pair.y)) == 1 && float(__hfma_relu(pair.x, -pair.x, pair.y)) == 0);
}

// Values 1, 2, 3... survive the way to memory and back, and the next place is left alone.
template <typename T, int kCount>
void check_narrow(int* failed_line, T* memory) {
  Vector<float, kCount> values;
  for (int i = 0; i < kCount; ++i) values[i] = i + 1;
  memory[kCount] = T(-2.f);
  store_narrow(memory, values);
  const Vector<float, kCount> loaded = load_wide<kCount>(memory);
  for (int i = 0; i < kCount; ++i) EXPECT(loaded[i] == i + 1);
  EXPECT(float(memory[kCount]) == -2);
}

template <typename T>
void check_narrow(int* failed_line) {
  T* memory = reinterpret_cast<T*>(failed_line + 8);
  check_narrow<T, 1>(failed_line, memory + 1);
  check_narrow<T, 2>(failed_line, memory + 2);
  check_narrow<T, 3>(failed_line, memory + 3);
  check_narrow<T, 6>(failed_line, memory + 2);
  check_narrow<T, 8>(failed_line, memory);
}

__global__ void probe(int* failed_line, int one) {
  check_rounding(failed_line, one);
  check_math(failed_line, one);
  check_bits(failed_line, one);
  check_halves(failed_line, __floats2half2_rn(4 * one, 0.25f));
  check_halves(failed_line, __floats2bfloat162_rn(4 * one, 0.25f));
  EXPECT(__half2int_rn(__float2half(2.5f * one)) == 2 && __bfloat162int_ru(__float2bfloat16(2.5f * one)) == 3);
  check_narrow<Bf16>(failed_line);
  check_narrow<Fp8>(failed_line);
  check_narrow<float>(failed_line);
#if __CUDA_ARCH__ >= 800
  __asm__ __volatile__("" ::: "memory");
#else
  EXPECT(false);
#endif
}

PLAN(.block = 1)
