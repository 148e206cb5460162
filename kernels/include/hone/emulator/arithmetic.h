// Host twins of CUDA's math functions. The fast ones are as exact here as the others.
#pragma once

template <typename A, typename B>
constexpr auto min(A a, B b) -> decltype(a + b) {
  return b < a || a != a ? b : a;
}

template <typename A, typename B>
constexpr auto max(A a, B b) -> decltype(a + b) {
  return b > a || a != a ? b : a;
}

inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

namespace hone::emulator {

template <typename T, typename... Types>
concept OneOf = (__is_same(T, Types) || ...);

// Exact at whole and half numbers, as CUDA's are.
inline double sin_pi(double x) {
  const double rest = remainder(x, 2.0);
  return sin(M_PI * (fabs(rest) > 0.5 ? copysign(1.0, rest) - rest : rest));
}
inline double cos_pi(double x) { return sin(M_PI * (0.5 - fabs(remainder(x, 2.0)))); }

}  // namespace hone::emulator

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rcbrtf(float x) { return 1 / cbrtf(x); }
inline double rcbrt(double x) { return 1 / cbrt(x); }
inline float rhypotf(float x, float y) { return 1 / hypotf(x, y); }
inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline double normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }
inline float normcdff(float x) { return normcdf(x); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return 1 / norm3d(x, y, z); }
inline float fdividef(float a, float b) { return a / b; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __frsqrt_rn(float x) { return 1 / sqrt(double{x}); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

// The C library declares some of these names itself.
#define sinpi hone::emulator::sin_pi
#define cospi hone::emulator::cos_pi
#define sinpif(...) static_cast<float>(sinpi(__VA_ARGS__))
#define cospif(...) static_cast<float>(cospi(__VA_ARGS__))
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __sincosf sincosf
#define __tanf tanf
#define __tanhf tanhf

inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float* sine, float* cosine) { *sine = sinpi(x), *cosine = cospi(x); }

// CUDA overloads C's names for float. These are templates, so they yield to the C++ library's where that is included.
#define HONE_FOR_FLOAT(name)                                      \
  template <hone::emulator::OneOf<float> First, typename... Rest> \
    requires(!hone::emulator::OneOf<Rest, double> && ...)         \
  auto name(First first, Rest... rest) {                          \
    return name##f(first, rest...);                               \
  }
#define HONE_FOR_FLOATS(a, b, c, d) HONE_FOR_FLOAT(a) HONE_FOR_FLOAT(b) HONE_FOR_FLOAT(c) HONE_FOR_FLOAT(d)
HONE_FOR_FLOATS(sqrt, rsqrt, cbrt, hypot)
HONE_FOR_FLOATS(exp, exp2, exp10, expm1)
HONE_FOR_FLOATS(log, log2, log10, log1p)
HONE_FOR_FLOATS(sin, cos, tan, sincos)
HONE_FOR_FLOATS(asin, acos, atan, atan2)
HONE_FOR_FLOATS(sinh, cosh, tanh, pow)
HONE_FOR_FLOATS(asinh, acosh, atanh, logb)
HONE_FOR_FLOATS(erf, erfc, lgamma, tgamma)
HONE_FOR_FLOATS(ceil, floor, trunc, round)
HONE_FOR_FLOATS(rint, nearbyint, fmod, remainder)
HONE_FOR_FLOATS(fabs, fmax, fmin, fdim)
HONE_FOR_FLOATS(fma, copysign, nextafter, modf)
HONE_FOR_FLOATS(frexp, ldexp, scalbn, normcdf)
#undef HONE_FOR_FLOATS
#undef HONE_FOR_FLOAT

template <hone::emulator::OneOf<float, double, long, long long> T>
constexpr T abs(T x) {
  return x < 0 ? -x : x + 0;  // minus zero plus zero is zero
}

#undef isnan
#undef isinf
#undef isfinite
#undef signbit
#define HONE_CLASSIFY(name)                         \
  template <hone::emulator::OneOf<float, double> T> \
  constexpr bool name(T x) {                        \
    return __builtin_##name(x);                     \
  }
HONE_CLASSIFY(isnan)
HONE_CLASSIFY(isinf)
HONE_CLASSIFY(isfinite)
HONE_CLASSIFY(signbit)
#undef HONE_CLASSIFY
