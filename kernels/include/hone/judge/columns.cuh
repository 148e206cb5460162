// For problem.cu: checks that hold each column of a batch of matrices to a bound.
#pragma once

#include <hone/judge/elements.cuh>

namespace hone {

// Raises *residual, which must be one of io.residuals, to one column's share of its bound. A wrong answer then says
// which column is the first to be wrong, and how many are.
inline void check_column(double* residual, int64_t matrix, int column, double error, double bound) {
  constexpr int kRow = 64;  // the judge reads these two values from rows behind the residuals
  constexpr double kMostColumns = 1 << 20, kColumnKeys = 0x1p52;
  const double share = share_of(error, bound);
  raise_to(residual, share);
  if (share <= 1) return;
  atomicAdd(residual + 5 * kRow, 1.0);
  raise_to(residual + 6 * kRow, kColumnKeys - (matrix * kMostColumns + column));
}

}  // namespace hone
