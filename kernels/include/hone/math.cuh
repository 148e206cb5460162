// Arithmetic for chains of dependent steps, where CUDA's own functions spend half their time on special cases.
#pragma once

namespace hone {

// 1 / x within two units in the last place, for normal x.
__forceinline__ double reciprocal(double x) {
#ifdef HONE_EMULATOR
  return 1 / x;
#else
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x, guess, 1.0);
  return fma(guess, fma(error, error, error), guess);
#endif
}

// 1 / sqrt(x) within two units in the last place, for normal x > 0. Anything else gives NaN or infinity.
__forceinline__ double reciprocal_root(double x) {
#ifdef HONE_EMULATOR
  return 1 / sqrt(x);
#else
  double guess;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x, guess * guess, 1.0);
  return fma(guess * error, fma(error, 0.375, 0.5), guess);
#endif
}

// A power of two and its inverse. Multiplying by either is exact, short of overflow and underflow.
struct PowerOfTwo {
  float scale, unscale;
};

// The scale that takes `largest` into [2^kTarget, 2^(kTarget + 1)), or as near as a float can.
template <int kTarget = 0>
__forceinline__ PowerOfTwo normalizer(float largest) {
  const int exponent = min(max((__float_as_int(largest) >> 23) - kTarget, 1), 253);
  return {__int_as_float((254 - exponent) << 23), __int_as_float(exponent << 23)};
}

}  // namespace hone
