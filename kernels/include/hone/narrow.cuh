// FP16, BF16 and FP8 (E4M3): conversions of pairs and vectors from and to FP32.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <hone/memory.cuh>
#include <hone/types.cuh>

namespace hone {

using Fp16 = __half;
using Bf16 = __nv_bfloat16;
using Fp8 = __nv_fp8_e4m3;

constexpr float kLargestFp8 = 448;

namespace detail {

// Whether a vector is a whole number of registers, and aligned as they are.
template <typename T, int kCount>
constexpr bool kIsWords = alignof(Vector<T, kCount>) >= 4;

}  // namespace detail

// Two values, rounded to nearest, with the first in the low bits. FP8 saturates, and fills only 16 bits.
template <typename T>
__forceinline__ uint32_t pack(float first, float second) {
  if constexpr (detail::kElement<T> == Element::f8) {
    return __nv_cvt_float2_to_fp8x2({first, second}, __NV_SATFINITE, __NV_E4M3);
  } else if constexpr (detail::kElement<T> == Element::bf16) {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(first, second);
    return *reinterpret_cast<const uint32_t*>(&pair);
  } else {
    const __half2 pair = __floats2half2_rn(first, second);
    return *reinterpret_cast<const uint32_t*>(&pair);
  }
}

template <typename T, int kCount>
__forceinline__ Vector<float, kCount> widen(const Vector<T, kCount>& vector) {
  Vector<float, kCount> wide;
  if constexpr (detail::kElement<T> == Element::f8 && detail::kIsWords<T, kCount>) {
    // In pairs. Given single bytes of what narrow() has just packed, the assembler of CUDA 13.0 reads a wrong one.
    const uint32_t* words = reinterpret_cast<const uint32_t*>(&vector);
#pragma unroll
    for (int i = 0; i < kCount; i += 2) {
      const __half2 pair = __nv_cvt_fp8x2_to_halfraw2(words[i / 4] >> i % 4 * 8, __NV_E4M3);
      wide[i] = __low2float(pair), wide[i + 1] = __high2float(pair);
    }
  } else {
#pragma unroll
    for (int i = 0; i < kCount; ++i) wide[i] = static_cast<float>(vector[i]);
  }
  return wide;
}

template <typename T, int kCount>
__forceinline__ Vector<T, kCount> narrow(const Vector<float, kCount>& wide) {
  Vector<T, kCount> vector;
  if constexpr (sizeof(T) < 4 && detail::kIsWords<T, kCount>) {
    uint32_t* words = reinterpret_cast<uint32_t*>(&vector);
#pragma unroll
    for (int i = 0; i < kCount; i += 4 / sizeof(T)) {
      words[i * sizeof(T) / 4] = pack<T>(wide[i], wide[i + 1]);
      if constexpr (sizeof(T) == 1) words[i / 4] |= pack<T>(wide[i + 2], wide[i + 3]) << 16;
    }
  } else {
#pragma unroll
    for (int i = 0; i < kCount; ++i) vector[i] = static_cast<T>(wide[i]);
  }
  return vector;
}

// The address must be aligned as the Vector is: to 16 bytes for eight 16-bit values, which then take one access.
template <int kCount, typename T>
__forceinline__ Vector<T, kCount> load_packed(const T* from) {
  if constexpr (detail::kIsWords<T, kCount>) {
    const auto words = load<sizeof(T) * kCount / 4>(reinterpret_cast<const uint32_t*>(from));
    return *reinterpret_cast<const Vector<T, kCount>*>(&words);
  } else {
    return load<kCount>(from);
  }
}

template <int kCount, typename T>
__forceinline__ Vector<float, kCount> load_wide(const T* from) {
  return widen(load_packed<kCount>(from));
}

template <int kCount, typename T>
__forceinline__ void store_narrow(T* to, const Vector<float, kCount>& wide) {
  const Vector<T, kCount> vector = narrow<T>(wide);
  if constexpr (detail::kIsWords<T, kCount>) {
    store(reinterpret_cast<uint32_t*>(to), *reinterpret_cast<const Vector<uint32_t, sizeof(T) * kCount / 4>*>(&vector));
  } else {
    store(to, vector);
  }
}

}  // namespace hone
