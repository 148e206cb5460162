// One Householder reflector, I - tau v v', from a column whose norm was scaled to between 1 and 2^60.
#pragma once

struct Reflector {
  float beta;    // what the pivot becomes
  float tau;     // 0 if nothing is left to zero
  float shrink;  // v is 1 at the pivot, and this multiple of the column below it

  // `alpha` is the pivot, and `below` the sum of the squares under it.
  __forceinline__ Reflector(float alpha, float below) {
    const bool spent = below < 1e-30f;  // far under the rounding of the column, and near to underflow
    const float squares = fmaf(alpha, alpha, below), inverse = rsqrtf(squares), root = squares * inverse;
    beta = spent ? alpha : -copysignf(fmaf(fmaf(-root, root, squares), 0.5f * inverse, root), alpha);
    shrink = spent ? 0 : 1 / (alpha - beta);

    // Q is orthogonal if tau v'v = 2. One Newton step fits tau to `shrink` as it was rounded. v'v - 1 is taken with the
    // errors of its two products, which would else lean the same way in a run of like reflectors.
    const float once = below * shrink, tail = once * shrink;
    const float tail_error = fmaf(fmaf(below, shrink, -once), shrink, fmaf(once, shrink, -tail));
    const float guess = fmaf(fabsf(alpha), inverse, 1), miss = fmaf(-guess, tail_error, fmaf(-guess, tail, 2 - guess));
    tau = spent ? 0 : fmaf(miss, 0.5f * guess, guess);
  }
};

// Reflectors keep a column's norm, but its rounding errors need not. Those in other directions cancel in part, while a
// drift of the norm grows with every update: tensor cores cut their sums short, and a small update leaves a large entry
// as it is. Given the sums of the column's squares, this is the multiple of itself that gives it back its norm.
__forceinline__ float gain_to_restore(float before, float after) {
  const bool drifted = fabsf(before - after) > 2 * FLT_EPSILON * after;  // by more than the sums' own errors
  return drifted ? (before - after) / (2 * after) : 0;
}
