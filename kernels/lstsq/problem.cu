// The judge's side of least squares. T is A, or its transpose if A is wide, with columns of norm 1, and X is the basis
// of whitening.cuh. Each bound is what an error in each column of T and in b can cause, to first order.
#include <hone/judge/columns.cuh>
#include <hone/problem.cuh>

#include "judge/column_bound.cuh"
#include "judge/systems.cuh"
#include "judge/whitening.cuh"
#include "tall.cuh"

enum Residual { kFit, kLength, kMisfit, kResiduals };

inline double relative_bound(int k) { return column_bound(1, 2, factor_slack(k), k); }

__global__ void scale_rows(double* x, const double* squares, int64_t count, int sides, bool multiply) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const double norm = norm_from(squares[i / sides]);
    x[i] *= multiply ? norm : 1 / norm;
  }
}

// `explained` is X'T' times the residual. The other three have the sums of each side's squares.
__global__ void check_tall(const double* explained, const double* gains, const double* of_x, const double* of_b,
                           const double* of_residual, double* residuals, int64_t count, int64_t first, int k,
                           int sides) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, side] = locate(i, 1, sides);
    double squares = 0;
    for (int64_t j = matrix * k; j < (matrix + 1) * k; ++j) {
      const double share =
          share_of(explained[j * sides + side], sqrt(of_x[i]) + sqrt(of_b[i]) + gains[j] * sqrt(of_residual[i]));
      squares += share * share;
    }
    check_column(&residuals[kFit], first + matrix, side, sqrt(squares), relative_bound(k));
  }
}

__global__ void check_wide(const double* residual, const double* gains, const double* of_x, const double* of_null_part,
                           double* residuals, int64_t count, int64_t first, int k, int sides) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, side] = locate(i, 1, sides);
    double largest = 0, gain = 0;
    for (int64_t j = matrix * k; j < (matrix + 1) * k; ++j)
      largest = fmax(largest, fabs(residual[j * sides + side])), gain = fmax(gain, gains[j]);
    const double bound = relative_bound(k) * sqrt(of_x[i]);
    check_column(&residuals[kFit], first + matrix, side, largest, bound);
    // The ridge itself leaves some of x outside the projection.
    check_column(&residuals[kLength], first + matrix, side, sqrt(of_null_part[i]),
                 gain * (bound + 4 * gain * kRidge * kRidge * sqrt(of_x[i])));
  }
}

__global__ void check_misfit(const float* misfit, const double* of_x, const double* of_b, const double* of_residual,
                             double* residual, int64_t count, int64_t first, int m, int n, int sides) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const double error = m > n ? sqrt(double{misfit[i]}) - sqrt(of_residual[i]) : misfit[i];
    const double bound = m > n ? relative_bound(n) * (sqrt(of_x[i]) + sqrt(of_b[i])) : 0;
    check_column(residual, first + i / sides, i % sides, error, bound);
  }
}

HONE_GENERATE(Plan& plan, const LstsqCase& io) { plan_systems(plan, io); }

HONE_CHECK(Plan& plan, const LstsqCheck& io) {
  const int m = io.m, n = io.n, sides = io.sides, rows = max(m, n), k = min(m, n);
  const int64_t a_size = int64_t{m} * n, b_size = int64_t{m} * sides, x_size = int64_t{n} * sides,
                k_size = int64_t{k} * sides;
  const int64_t most = matrices_in_part(io.batch, a_size + b_size + x_size, 1 << 26);
  const auto each = [&](int64_t size) { return plan.scratch<double>(most * size); };
  const auto t = each(a_size), b = each(b_size), x = each(x_size), dots = each(k_size), whitened = each(k_size);
  const auto of_x = each(sides), of_b = each(sides), of_rest = each(sides);
  const Whitening whitening(plan, most, k);
  const Matrix t_matrix(t, k, a_size), b_matrix(b, sides, b_size), x_matrix(x, sides, x_size);
  const Matrix dots_matrix(dots, sides, k_size), whitened_matrix(whitened, sides, k_size);

  clear(plan, io.residuals, kResiduals);
  for (int64_t first = 0; first < io.batch; first += most) {
    const int batch = static_cast<int>(min(most, io.batch - first));
    const int64_t count = int64_t{batch} * sides;
    const LaunchShape everywhere = elementwise(plan, batch * (a_size + b_size)),
                      by_side = elementwise(plan, 16 * count);
    const auto whiten = [&](const Matrix& vectors) {
      plan.gemm({k, sides, rows, batch, t_matrix.transposed(), vectors, dots_matrix, 1, 0, Compute::f64});
      plan.gemm({k, sides, k, batch, whitening.x_transposed(), dots_matrix, whitened_matrix, 1, 0, Compute::f64});
    };
    plan.launch(kernel("widen_as_tall"), everywhere, io.a + first * a_size, t, batch * a_size, m, n, k);
    plan.launch(kernel("widen_values"), everywhere, io.b + first * b_size, b, batch * b_size);
    plan.launch(kernel("widen_values"), everywhere, io.x + first * x_size, x, batch * x_size);
    whitening.find(plan, t, batch, rows);
    plan.launch(kernel("scale_rows"), everywhere, m >= n ? x : b, whitening.squares, batch * k_size, sides, m >= n);
    sum_column_squares(plan, x, of_x, batch, n, sides);
    sum_column_squares(plan, b, of_b, batch, m, sides);
    plan.gemm({m, sides, n, batch, m >= n ? t_matrix : t_matrix.transposed(), x_matrix, b_matrix, -1, 1, Compute::f64});
    sum_column_squares(plan, b, of_rest, batch, m, sides);
    plan.launch(kernel("check_misfit"), by_side, io.misfit + first * sides, of_x, of_b, of_rest, io.residuals + kMisfit,
                count, first, m, n, sides);

    if (m >= n) {
      whiten(b_matrix);
      plan.launch(kernel("check_tall"), by_side, whitened, whitening.gains, of_x, of_b, of_rest, io.residuals, count,
                  first, k, sides);
    } else {
      whiten(x_matrix);
      plan.gemm({k, sides, k, batch, whitening.x(), whitened_matrix, dots_matrix, 1, 0, Compute::f64});
      plan.gemm({n, sides, k, batch, t_matrix, dots_matrix, x_matrix, -1, 1, Compute::f64});
      sum_column_squares(plan, x, of_rest, batch, n, sides);
      plan.launch(kernel("check_wide"), by_side, b, whitening.gains, of_x, of_rest, io.residuals, count, first, k,
                  sides);
    }
  }
}
