// How an H100's tensor cores add, below FP64. They never round: each term is cut off at a fixed distance under the
// largest exponent, and then the total is cut too. So long sums shrink, where rounding errors would cancel.
//
// The widths are from Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor Cores" (2025).
#pragma once

namespace hone::emulator {

using Four = float __attribute__((vector_size(16)));
using FourWords = int __attribute__((vector_size(16)));

struct Format {
  float least_normal;
  int fraction_bits;  // that a term keeps, counted from the largest exponent
};

constexpr Format kFp8Format{0x1p-6f, 13}, kFp16Format{0x1p-14f, 25}, kWideFormat{0x1p-126f, 25};

// `start` plus the products of 4 * kCount pairs of factors, as one instruction adds them.
template <int kCount>
__attribute__((no_sanitize("address", "undefined"), optimize("O3"))) float cut_sum(Format format, float start,
                                                                                   const Four (&a)[kCount],
                                                                                   const Four (&b)[kCount]) {
  constexpr int kExponent = 0x7f800000;
  Four terms[kCount], plain = {};
  Four largest = __builtin_bit_cast(Four, __builtin_bit_cast(FourWords, Four{start}) & kExponent);
  for (int i = 0; i < kCount; ++i) {
    // A product is not normalised first: its exponent is the sum of its factors'.
    const Four x = __builtin_bit_cast(Four, __builtin_bit_cast(FourWords, a[i]) & kExponent);
    const Four y = __builtin_bit_cast(Four, __builtin_bit_cast(FourWords, b[i]) & kExponent);
    const Four power =
        (x > format.least_normal ? x : format.least_normal) * (y > format.least_normal ? y : format.least_normal);
    terms[i] = a[i] * b[i];
    plain += terms[i];
    largest = terms[i] != 0 && power > largest ? power : largest;
  }
  const float unbounded = start + (plain[0] + plain[1]) + (plain[2] + plain[3]);
  if (!__builtin_isfinite(unbounded)) return unbounded;

  float top = 0x1p-126f;
  for (int i = 0; i < 4; ++i) top = largest[i] > top ? largest[i] : top;
  const float inverse = 1 / top, steps = 1 << format.fraction_bits;
  FourWords parts = __builtin_convertvector(Four{start} * inverse * steps, FourWords);
  for (int i = 0; i < kCount; ++i) parts += __builtin_convertvector(terms[i] * inverse * steps, FourWords);
  const double total = (1.0 * parts[0] + parts[1] + parts[2] + parts[3]) / steps * top;
  const int dropped = 52 - (format.fraction_bits < 23 ? format.fraction_bits : 23);
  return __builtin_bit_cast(double, __builtin_bit_cast(long long, total) >> dropped << dropped);
}

}  // namespace hone::emulator
