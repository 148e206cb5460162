// A Householder reflector as I - gain u u'. Under its head, u is the pivot's column as it stands. Unlike the v of
// reflector.cuh it is thus known before the norm, and the products with it need not wait for a root and a division.
#pragma once

#include <hone/approximate.cuh>
#include <hone/memory.cuh>

#include "pairwise.cuh"
#include "tiny/layout.cuh"

namespace tiny {

constexpr int kScaledExponent = 30;    // of the sum of a column's magnitudes, once it is scaled
constexpr float kNegligible = 1e-30f;  // a sum of squares far under a scaled column's rounding, and above underflow

// The product of two runs of registers.
template <int kCount>
__forceinline__ float dot(const float* x, const float* y) {
  if constexpr (kCount == 0) {
    return 0;
  } else {
    return pairwise_dot<kCount>([&](int i) { return x[i]; }, [&](int i) { return y[i]; });
  }
}

// A reflector's scalars, with LAPACK's sign. A NaN or an infinity in the column reaches beta.
struct Pivot {
  float beta;  // what the pivot becomes
  float head;  // u's first entry
  float gain;  // 0 if nothing is left to zero

  // `alpha` is the pivot, and `below` the sum of the squares under it.
  __forceinline__ Pivot(float alpha, float below) {
    const bool spent = below < kNegligible;
    const float squares = fmaf(alpha, alpha, below), inverse = quick_inverse_root(squares), root = squares * inverse;
    const float signed_norm = copysignf(fmaf(fmaf(-root, root, squares), 0.5f * inverse, root), alpha);
    beta = spent ? alpha : -signed_norm;
    head = spent ? 0 : alpha + signed_norm;

    // The reflector is orthogonal if gain u'u = 2. One Newton step fits the gain to the head as it was rounded.
    const float guess = quick_inverse(fmaf(fabsf(alpha), root, squares));
    const float square = head * head, square_error = fmaf(head, head, -square);
    const float miss = fmaf(-guess, square_error, fmaf(-guess, below, fmaf(-guess, square, 2)));
    gain = spent ? 0 : fmaf(miss, 0.5f * guess, guess);
  }
};

// A reflector of kHeight rows, in the form of its record: u, and then the gain.
template <int kHeight>
struct Reflection {
  static constexpr int kSize = record_size(kHeight);
  Vector<float, kSize> u;

  // The reflector of the `column` that the member `owner` holds. All lanes take part, each with its own column's Pivot.
  template <int kLanes>
  static __forceinline__ Reflection from_member(int owner, const float* column, const Pivot& pivot) {
    Reflection result{};
#pragma unroll
    for (int i = 1; i < kHeight; ++i) result.u[i] = __shfl_sync(kFullWarp, column[i], owner, kLanes);
    result.u[0] = __shfl_sync(kFullWarp, pivot.head, owner, kLanes);
    result.u[kHeight] = __shfl_sync(kFullWarp, pivot.gain, owner, kLanes);
    return result;
  }

  // Reflects a column, and returns its first entry. The others move up by one, and a zero follows them.
  __forceinline__ float reflect_and_pop(float* column) const {
    const float weight = fmaf(u[0], column[0], dot<kHeight - 1>(u.values + 1, column + 1)) * u[kHeight];
    const float first = fmaf(-weight, u[0], column[0]);
#pragma unroll
    for (int i = 1; i < kHeight; ++i) column[i - 1] = fmaf(-weight, u[i], column[i]);
    column[kHeight - 1] = 0;
    return first;
  }

  // The reverse: puts a new first entry, 1 or 0, on top of a column, and reflects that.
  __forceinline__ void push_and_reflect(bool is_one, float* column) const {
    const float rest = dot<kHeight - 1>(u.values + 1, column), weight = (is_one ? rest + u[0] : rest) * u[kHeight];
#pragma unroll
    for (int i = kHeight - 1; i > 0; --i) column[i] = fmaf(-weight, u[i], column[i - 1]);
    column[0] = fmaf(-weight, u[0], is_one ? 1.0f : 0.0f);
  }
};

}  // namespace tiny
