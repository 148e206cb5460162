// The bound on a column's error at FP32's accuracy.
//
// Rounding a reflector to FP32 costs a column an error in proportion to how far the reflector moves it. The column's
// movement is the root of the sum of those moves' squares. It is about twice the column's norm, but grows as sqrt(n)
// where reflectors hand the column on from row to row, as a companion matrix's do. Those may all be alike and rounded
// alike, so from a movement of 4 norms the bound lets their errors add up in full, as the movement's square.
#pragma once

// The bound on the 2-norm of a column's error. `slack` is in eps times the column's norm, and is for the errors that
// do not come with movement. docs/qr.md compares the bound with PyTorch's errors.
inline double column_bound(double norm, double movement, double slack, int n) {
  const double underflow = sqrt(1.0 * n) * 0x1p-149;
  const double most = 2 * sqrt(1.0 * n);  // of n true reflectors. A wrong answer must not widen its own bound further
  const double m = norm > 0 ? fmin(movement / norm, most) : 0;
  return 0x1p-23 * norm * fmax(8.0, m * fmax(3.0, 0.75 * m) + slack) + underflow;
}

inline double factor_slack(int n) { return 2.5 * sqrt(sqrt(1.0 * n)); }
constexpr double kOrthogonalitySlack = 5;
