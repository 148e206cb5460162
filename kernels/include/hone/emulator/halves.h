// Host twins of what <cuda_fp16.h> and <cuda_bf16.h> have only for the device. All are templates, so they need neither
// header, and yield to any function that a release of CUDA has for the host too.
#pragma once

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace hone::emulator {

template <typename T>
concept Half = OneOf<T, __half, __nv_bfloat16>;
template <typename T>
concept HalfPair = OneOf<T, __half2, __nv_bfloat162>;

}  // namespace hone::emulator

// Computed in double, and then rounded.
#define HONE_HALVES(single, pair, result)                   \
  template <hone::emulator::Half T>                         \
  T single(T x, T y = {}, T z = {}) {                       \
    const double a = float(x), b = float(y), c = float(z);  \
    return T(static_cast<double>(result));                  \
  }                                                         \
  template <hone::emulator::HalfPair T>                     \
  T pair(T x, T y = {}, T z = {}) {                         \
    return T(single(x.x, y.x, z.x), single(x.y, y.y, z.y)); \
  }
HONE_HALVES(__hfma, __hfma2, fma(a, b, c))
HONE_HALVES(__hfma_sat, __hfma2_sat, fmin(fmax(fma(a, b, c), 0.0), 1.0))
HONE_HALVES(__hfma_relu, __hfma2_relu, fma(a, b, c) < 0 ? 0 : fma(a, b, c))
HONE_HALVES(hsqrt, h2sqrt, sqrt(a))
HONE_HALVES(hrsqrt, h2rsqrt, rsqrt(a))
HONE_HALVES(hrcp, h2rcp, 1 / a)
HONE_HALVES(hexp, h2exp, exp(a))
HONE_HALVES(hexp2, h2exp2, exp2(a))
HONE_HALVES(hexp10, h2exp10, exp10(a))
HONE_HALVES(hlog, h2log, log(a))
HONE_HALVES(hlog2, h2log2, log2(a))
HONE_HALVES(hlog10, h2log10, log10(a))
HONE_HALVES(hsin, h2sin, sin(a))
HONE_HALVES(hcos, h2cos, cos(a))
HONE_HALVES(htanh, h2tanh, tanh(a))
HONE_HALVES(htanh_approx, h2tanh_approx, tanh(a))
HONE_HALVES(hceil, h2ceil, ceil(a))
HONE_HALVES(hfloor, h2floor, floor(a))
HONE_HALVES(htrunc, h2trunc, trunc(a))
HONE_HALVES(hrint, h2rint, rint(a))
#undef HONE_HALVES

#define HONE_TO_INTEGER(name, mode, Integer)                    \
  template <hone::emulator::Half T>                             \
  Integer name(T x) {                                           \
    return hone::emulator::to_integer<Integer, mode>(float(x)); \
  }
#define HONE_TO_INTEGERS(from)                                   \
  HONE_EACH_MODE(HONE_TO_INTEGER, from##2short, short)           \
  HONE_EACH_MODE(HONE_TO_INTEGER, from##2ushort, unsigned short) \
  HONE_EACH_MODE(HONE_TO_INTEGER, from##2int, int)               \
  HONE_EACH_MODE(HONE_TO_INTEGER, from##2uint, unsigned)         \
  HONE_EACH_MODE(HONE_TO_INTEGER, from##2ll, long long)          \
  HONE_EACH_MODE(HONE_TO_INTEGER, from##2ull, unsigned long long)
HONE_TO_INTEGERS(__half)
HONE_TO_INTEGERS(__bfloat16)
#undef HONE_TO_INTEGERS
#undef HONE_TO_INTEGER
#undef HONE_EACH_MODE
