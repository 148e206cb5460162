// One Householder reflector, I - tau v v', from a column whose largest entry was scaled to about 1 or more.
#pragma once

struct Reflector {
  float beta;    // what the pivot becomes
  float tau;     // 0 if nothing is left to zero
  float shrink;  // v is 1 at the pivot, and this multiple of the column below it

  // `alpha` is the pivot, and `below` the sum of the squares under it.
  __forceinline__ Reflector(float alpha, float below) {
    const bool spent = below < 1e-30f;  // far under the rounding of the column, and near to underflow
    const float squares = fmaf(alpha, alpha, below), guess = rsqrtf(squares);
    const float inverse = guess * fmaf(-0.5f * guess, squares * guess, 1.5f);
    beta = spent ? alpha : -copysignf(squares * inverse, alpha);
    tau = spent ? 0 : fmaf(fabsf(alpha), inverse, 1);
    shrink = spent ? 0 : 1 / (alpha - beta);
  }
};
