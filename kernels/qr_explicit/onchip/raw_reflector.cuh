// The numbers of one Householder reflector, I - weight v v', from a column scaled to about 2^20.
#pragma once

#include <hone/approximate.cuh>

namespace onchip {

// As the library's Reflector, but v is the column as it stands, with `head` for its pivot. So the products with the
// other columns need not wait for these numbers.
struct RawReflector {
  float beta, head, weight;

  // `alpha` is the pivot, and `below` the sum of the squares under it.
  __forceinline__ RawReflector(float alpha, float below) {
    const bool spent = below < 1e-30f;  // far under the rounding of a scaled column, and near to underflow
    const float squares = fmaf(alpha, alpha, below), inverse = quick_inverse_root(squares), root = squares * inverse;
    const float norm = copysignf(fmaf(fmaf(-root, root, squares), 0.5f * inverse, root), alpha);
    const float pivot = alpha + norm;

    // One Newton step fits the weight to 2 / v'v, for the pivot as it was rounded.
    const float rough = fmaf(fabsf(alpha), root, squares), guess = quick_inverse(rough);
    const float high = pivot * pivot, low = fmaf(pivot, pivot, -high);
    const float miss = fmaf(-guess, low, fmaf(-guess, below, fmaf(-guess, high, 2)));
    beta = spent ? alpha : -norm;
    head = spent ? 0 : pivot;
    weight = spent ? 0 : fmaf(miss, 0.5f * guess, guess);
  }
};

}  // namespace onchip
