// LAPACK's choice of signs, which a caller of torch.linalg.qr gets and may rely on.
//
// Whatever way they were found, the factors of a QR belong to one sequence of reflectors: Q = I - V W, and R - A = V W
// with other weights W. The top of V is a unit triangle, so eliminating the top of I - Q or of R - A gives the weights,
// and tau on their diagonal. LAPACK's tau is from 1 to 2, and the other sign of R's pivot makes it 2 - tau.
#pragma once

#include <hone/judge/columns.cuh>

// `below` has the sum of the squares below the diagonal in each column of A. Where nothing is left to zero, tau is 0.
// That is certain in the last row, and as long as A is triangular.
template <typename Tau>
void check_signs(double* residual, int64_t matrix, const double* below, int m, int columns, double tolerance, Tau tau) {
  bool triangular = true;
  for (int j = 0; j < columns; ++j) {
    triangular &= below[j] == 0;
    const bool is_right = fabs(tau(j)) <= tolerance || (tau(j) >= 1 - tolerance && !triangular && j < m - 1);
    if (!is_right) check_column(residual, matrix, j, 2, 1);
  }
}

// Nothing but zeros may stand below R's diagonal. `below` is as above, for R.
__global__ void check_triangle(const double* below, double* residual, int64_t count, int64_t first, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    if (below[i] != 0) check_column(residual, first + i / n, i % n, 2, 1);
  }
}
