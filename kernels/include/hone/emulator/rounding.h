// Host twins of the intrinsics that name a rounding mode: _rn to nearest, _rz to zero, _ru up and _rd down.
#pragma once

namespace hone::emulator {

// The compiler assumes rounding to nearest, so it must neither fold nor move the operation.
template <int kMode, typename T, typename Op>
auto rounded(Op op, T a, T b = 0, T c = 0) {
  if constexpr (kMode == FE_TONEAREST) return op(a, b, c);
  const volatile T x = a, y = b, z = c;
  fesetround(kMode);
  const volatile auto result = op(x, y, z);
  fesetround(FE_TONEAREST);
  return result;
}

// Saturates. NaN gives zero from a float to 32 bits or fewer, and otherwise only the highest bit.
template <typename Integer, int kMode, typename Real>
Integer to_integer(Real x) {
  constexpr Integer kHighestBit = static_cast<Integer>(1ULL << (8 * sizeof(Integer) - 1));
  constexpr Integer kLeast = kHighestBit < 0 ? kHighestBit : 0, kMost = static_cast<Integer>(~kLeast);
  if (x != x) return sizeof(Integer) == 8 || sizeof(Real) == 8 ? kHighestBit : 0;
  const double whole = kMode == FE_TONEAREST  ? rint(x)
                       : kMode == FE_UPWARD   ? ceil(x)
                       : kMode == FE_DOWNWARD ? floor(x)
                                              : trunc(x);
  return whole <= kLeast ? kLeast : whole >= kMost ? kMost : static_cast<Integer>(whole);
}

}  // namespace hone::emulator

#define HONE_EACH_MODE(define, name, ...)                                                    \
  define(name##_rn, FE_TONEAREST, __VA_ARGS__) define(name##_rz, FE_TOWARDZERO, __VA_ARGS__) \
      define(name##_ru, FE_UPWARD, __VA_ARGS__) define(name##_rd, FE_DOWNWARD, __VA_ARGS__)

// Templates only so that the compiler spends no time on those that a file does not call.
#define HONE_ROUNDED(name, mode, Result, T, result)                                                 \
  template <int kMode = mode>                                                                       \
  Result name(T x, T y = 0, T z = 0) {                                                              \
    return hone::emulator::rounded<kMode>([](T a, T b, T c) -> Result { return result; }, x, y, z); \
  }
HONE_EACH_MODE(HONE_ROUNDED, __fadd, float, float, a + b)
HONE_EACH_MODE(HONE_ROUNDED, __fsub, float, float, a - b)
HONE_EACH_MODE(HONE_ROUNDED, __fmul, float, float, (a * b))
HONE_EACH_MODE(HONE_ROUNDED, __fdiv, float, float, a / b)
HONE_EACH_MODE(HONE_ROUNDED, __frcp, float, float, 1 / a)
HONE_EACH_MODE(HONE_ROUNDED, __fsqrt, float, float, sqrtf(a))
HONE_EACH_MODE(HONE_ROUNDED, __fmaf, float, float, fmaf(a, b, c))
HONE_EACH_MODE(HONE_ROUNDED, __fmaf_ieee, float, float, fmaf(a, b, c))
HONE_EACH_MODE(HONE_ROUNDED, __dadd, double, double, a + b)
HONE_EACH_MODE(HONE_ROUNDED, __dsub, double, double, a - b)
HONE_EACH_MODE(HONE_ROUNDED, __dmul, double, double, (a * b))
HONE_EACH_MODE(HONE_ROUNDED, __ddiv, double, double, a / b)
HONE_EACH_MODE(HONE_ROUNDED, __drcp, double, double, 1 / a)
HONE_EACH_MODE(HONE_ROUNDED, __dsqrt, double, double, sqrt(a))
HONE_EACH_MODE(HONE_ROUNDED, __fma, double, double, fma(a, b, c))
HONE_EACH_MODE(HONE_ROUNDED, __double2float, float, double, a)
HONE_EACH_MODE(HONE_ROUNDED, __int2float, float, int, a)
HONE_EACH_MODE(HONE_ROUNDED, __uint2float, float, unsigned, a)
HONE_EACH_MODE(HONE_ROUNDED, __ll2float, float, long long, a)
HONE_EACH_MODE(HONE_ROUNDED, __ull2float, float, unsigned long long, a)
HONE_EACH_MODE(HONE_ROUNDED, __ll2double, double, long long, a)
HONE_EACH_MODE(HONE_ROUNDED, __ull2double, double, unsigned long long, a)
#undef HONE_ROUNDED
inline double __int2double_rn(int x) { return x; }
inline double __uint2double_rn(unsigned x) { return x; }

#define HONE_TO_INTEGER(name, mode, Integer, Real)        \
  template <int kMode = mode>                             \
  Integer name(Real x) {                                  \
    return hone::emulator::to_integer<Integer, kMode>(x); \
  }
HONE_EACH_MODE(HONE_TO_INTEGER, __float2int, int, float)
HONE_EACH_MODE(HONE_TO_INTEGER, __float2uint, unsigned, float)
HONE_EACH_MODE(HONE_TO_INTEGER, __float2ll, long long, float)
HONE_EACH_MODE(HONE_TO_INTEGER, __float2ull, unsigned long long, float)
HONE_EACH_MODE(HONE_TO_INTEGER, __double2int, int, double)
HONE_EACH_MODE(HONE_TO_INTEGER, __double2uint, unsigned, double)
HONE_EACH_MODE(HONE_TO_INTEGER, __double2ll, long long, double)
HONE_EACH_MODE(HONE_TO_INTEGER, __double2ull, unsigned long long, double)
#undef HONE_TO_INTEGER
