// <cmath> for NVRTC, which has the functions built in, but not in `std`, and not for integers.
#pragma once

namespace hone::detail {

template <typename T, typename... Types>
constexpr bool kIsAmong = false;
template <typename T, typename First, typename... Rest>
constexpr bool kIsAmong<T, First, Rest...> = kIsAmong<T, Rest...>;
template <typename T, typename... Rest>
constexpr bool kIsAmong<T, T, Rest...> = true;

template <typename T>
constexpr bool kIsNumber = kIsAmong<T, float, double, short, int, long, long long, unsigned short, unsigned,
                                    unsigned long, unsigned long long>;

// Arguments that suit the float and the double version equally. C++ takes the double one, as in sqrt(n).
template <typename... Types>
concept Undecided = (kIsNumber<Types> && ...) && kIsAmong<float, Types...> == kIsAmong<double, Types...>;

}  // namespace hone::detail

// In a namespace of their own, so that libcu++ does not take them in beside its own.
namespace hone::promoted {

template <detail::Undecided T>
double rsqrt(T x) {
  return ::rsqrt(static_cast<double>(x));
}

}  // namespace hone::promoted

using namespace hone::promoted;

#define HONE_MATH(name)                            \
  namespace hone::promoted {                       \
  template <typename... Types>                     \
    requires detail::Undecided<Types...>           \
  auto name(Types... x) {                          \
    return ::name(static_cast<double>(x)...);      \
  }                                                \
  }                                                \
  namespace std {                                  \
  using ::name, ::name##f, ::hone::promoted::name; \
  }
#define HONE_MATH4(a, b, c, d) HONE_MATH(a) HONE_MATH(b) HONE_MATH(c) HONE_MATH(d)
HONE_MATH4(acos, acosh, asin, asinh)
HONE_MATH4(atan, atan2, atanh, cbrt)
HONE_MATH4(ceil, copysign, cos, cosh)
HONE_MATH4(erf, erfc, exp, exp2)
HONE_MATH4(expm1, fabs, fdim, floor)
HONE_MATH4(fma, fmax, fmin, fmod)
HONE_MATH4(hypot, lgamma, llrint, llround)
HONE_MATH4(log, log10, log1p, log2)
HONE_MATH4(logb, lrint, lround, nearbyint)
HONE_MATH4(nextafter, pow, remainder, rint)
HONE_MATH4(round, sin, sinh, sqrt)
HONE_MATH4(tan, tanh, tgamma, trunc)
#undef HONE_MATH4
#undef HONE_MATH

namespace std {
using ::abs, ::frexp, ::ilogb, ::isfinite, ::isinf, ::isnan, ::labs, ::ldexp, ::llabs, ::modf, ::scalbn, ::signbit;
using ::memcpy, ::memset, ::printf;
}  // namespace std
