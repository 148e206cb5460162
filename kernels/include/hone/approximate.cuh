// FP32's inverse and roots in one instruction each. They are for normal x, and leave out CUDA's rescaling.
#pragma once

namespace hone {

__forceinline__ float quick_inverse(float x) {
#ifdef HONE_EMULATOR
  return 1 / x;
#else
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

__forceinline__ float quick_root(float x) {
#ifdef HONE_EMULATOR
  return sqrtf(x);
#else
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

__forceinline__ float quick_inverse_root(float x) {
#ifdef HONE_EMULATOR
  return 1 / sqrtf(x);
#else
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

}  // namespace hone
