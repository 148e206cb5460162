// The scalars of one Householder reflector, for a column whose largest entry was scaled to at most 2^(kScaledTo + 1).
#pragma once

#include <hone/approximate.cuh>
#include <hone/math.cuh>

constexpr int kScaledTo = 40;         // products of two entries stay far from both ends of FP32's range
constexpr float kNoSquares = 1e-30f;  // far under the rounding of a scaled column, and near to underflow

// 1 / x, nearly always rounded correctly, for normal x.
__forceinline__ float refined_inverse(float x) {
  const float guess = quick_inverse(x);
  return fmaf(fmaf(-x, guess, 1), guess, guess);
}

// The reflector as it is applied: I + factor u u', where u is `head` at the pivot, and the column itself below it.
// If nothing is left to zero, head and factor are 0 and the pivot stays, as in LAPACK.
struct Reflection {
  float beta;  // what the pivot becomes
  float head, factor;

  // `alpha` is the pivot, and `below` the sum of the squares under it.
  __forceinline__ Reflection(float alpha, float below) {
    const bool spent = below < kNoSquares;
    const float squares = fmaf(alpha, alpha, below), inverse = quick_inverse_root(squares), root = squares * inverse;
    const float norm = fmaf(fmaf(-root, root, squares), 0.5f * inverse, root);
    beta = spent ? alpha : -copysignf(norm, alpha);
    head = alpha - beta;
    factor = spent ? 0 : -2 * quick_inverse(fmaf(head, head, below));
  }
};

// The reflector as it is stored is I - tau v v', where v is u / head. It is orthogonal if tau v'v = 2, so tau is fitted
// in FP64 to v as that was rounded. Only tau's own rounding is then left to add up in a run of like reflectors, and
// that is under two thirds of what the strict tier allows for such a run. `tail` is v'v - 1.
__forceinline__ float fitted_tau(double tail) { return static_cast<float>(reciprocal(fma(0.5, tail, 0.5))); }
