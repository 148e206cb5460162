// What each shortcut costs a column, and how much of the tolerance it may take. Errors are sums of magnitudes over a
// column, and a share is of the tolerance.
#pragma once

#include "wide/layout.cuh"

constexpr float kTolerance = 20 * kN * 0x1p-23f;  // of a column's error, over the largest column sum

constexpr float kWholeShare = 0.76f;  // for rounding and dropped remainders together
constexpr float kPlainShare = 0.73f;  // for rounding. Past this, products are split in three
constexpr float kSplitShare = 0.15f;  // is kept for the errors of split products

// The most growth (see `measure_growth`) with which a panel is factored through its Gram matrix. Tensor cores cut long
// sums short, so the Gram matrix is several times more precise if it is summed in short pieces.
constexpr float kMostGrowth = 100, kMostGrowthIfPrecise = 500;

// What is kept for that growth, times a column's norm. The worst case is a column with a single entry, in the row of a
// nearly dependent column's pivot.
constexpr float kGramError = 0.55f * kTolerance;

// The model of what products in plain FP16 cost a column c. Its variance, in squared roundings, is the sum of: the
// remainder's squared norm; the column's, for each block reflector; the squared weights c'VT of the reflectors; and the
// largest of those, with which a few roundings can decide alone.
constexpr float kRounding = 2.1e-4f, kSumOverNorm = 18.1f;  // RMS of a rounding; of 512 normal numbers
constexpr float kPerBlock = 0.8f, kPerWeight = 3.8f, kPerPeak = 64;
constexpr float kUsualPerBlock = kPerBlock + 0.25f * kPerWeight;  // what a dense column gets

// That model takes roundings to be independent, but structure can make them alike. So it stands as it is only while
// every column's magnitudes vary like noise: its squared sum, over n times its squared norm, is near the 2 / pi of
// normal numbers. This is an estimate and not a bound.
constexpr float kLeastEvenness = 0.53f, kMostEvenness = 0.74f;
constexpr float kIfAlike = 16;  // times the model's variance, for any other matrix

// Where a block's reflectors are nearly parallel, as a smooth Toeplitz matrix's are, c'V is far longer than the
// weights. Then T cancels most of it but none of its errors, and V adds those up in full. Its squares past the usual
// multiple of the weights' are charged for that, in any matrix.
constexpr float kUsualDots = 2, kPerCancelled = 400;

__forceinline__ bool looks_like_noise(float sum, float square) {
  return sum * sum >= kLeastEvenness * kN * square && sum * sum <= kMostEvenness * kN * square;
}

__forceinline__ float plain_error(float square, float variance, float cancelled, bool structured) {
  const float whole = (structured ? kIfAlike : 1) * variance + kPerCancelled * cancelled;
  return kRounding * kSumOverNorm * quick_root(whole) + kGramError * quick_root(square);
}

// Before a column with that squared norm has met its block reflectors.
__forceinline__ float expected_plain_error(float square, int blocks, bool structured) {
  return plain_error(square, (1 + kUsualPerBlock * blocks) * square, 0, structured);
}

// What was measured as it met them. All but the peak are sums of squares.
struct Movement {
  float remainder, weights, peak, dots;
};

__forceinline__ float measured_plain_error(float square, int blocks, bool structured, const Movement& moved) {
  const float variance =
      moved.remainder + kPerBlock * blocks * square + kPerWeight * moved.weights + kPerPeak * moved.peak * moved.peak;
  return plain_error(square, variance, fmaxf(moved.dots - kUsualDots * moved.weights, 0), structured);
}

__forceinline__ float split_error(float square, float allowed) {
  return kSplitShare * allowed + kGramError * quick_root(square);
}
