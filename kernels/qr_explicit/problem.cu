// The judge's side of QR with an explicit Q. The bounds are those of the strict tier of `qr`.
#include <hone/problem.cuh>

#include "eliminate.cuh"
#include "judge/column_bound.cuh"
#include "judge/column_squares.cuh"
#include "judge/families.cuh"
#include "judge/signs.cuh"

enum Residual { kFactor, kOrthogonality, kTriangle, kSigns, kResiduals };

// The first k rows of [I - Q, R - A], whose elimination gives the reflectors' weights.
__global__ void fill_changes(const double* a, const double* q, const double* r, double* table, int64_t count, int m,
                             int n) {
  const int k = min(m, n);
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, column] = locate(i, k, k + n);
    table[i] = column < k ? (row == column) - q[(matrix * m + row) * k + column]
                          : r[(matrix * k + row) * n + column - k] - a[(matrix * m + row) * n + column - k];
  }
}

__global__ void check_signs_of_q(const double* weights, const double* below, double* residual, int batch, int64_t first,
                                 int m, int n) {
  const int64_t k = min(m, n);
  for (int64_t i = grid_thread(); i < batch; i += grid_threads()) {
    check_signs(residual, first + i, below + i * n, m, k, 1e-4,
                [&](int j) { return weights[(i * k + j) * (k + n) + j]; });
  }
}

// The columns are those of A, with their `squared_norms`, or else those of the identity.
__global__ void check_errors(const double* squared_errors, const double* squared_norms, bool of_identity,
                             const double* weights, double* residual, int64_t count, int64_t first, int k, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, 1, of_identity ? k : n);
    double moves = 0;
    for (int j = 0; j <= min(at.column, k - 1); ++j) {
      const double* row = weights + (at.matrix * k + j) * (k + n);
      const double tau = row[j], weight = row[of_identity ? at.column : k + at.column];
      if (tau > 0.5) moves += 2 * weight * weight / tau;
    }
    const double bound = of_identity ? column_bound(1, sqrt(moves), kOrthogonalitySlack, k)
                                     : column_bound(sqrt(squared_norms[i]), sqrt(moves), factor_slack(k), k);
    check_column(residual, first + at.matrix, at.column, sqrt(squared_errors[i]), bound);
  }
}

HONE_GENERATE(Plan& plan, const QrExplicitCase& io) {
  plan_inputs(plan, io.a, io.batch, io.m, io.n, {io.family, io.cond, io.seed});
}

HONE_CHECK(Plan& plan, const QrExplicitCheck& io) {
  const int m = io.m, n = io.n, k = min(m, n);
  const int64_t a_size = int64_t{m} * n, q_size = int64_t{m} * k, r_size = int64_t{k} * n;
  const int64_t most = matrices_in_part(io.batch, a_size, 1 << 26);
  const auto a = plan.scratch<double>(most * a_size), q = plan.scratch<double>(most * q_size),
             r = plan.scratch<double>(most * r_size);
  const auto norms = plan.scratch<double>(most * n), sums = plan.scratch<double>(most * n);
  const Tables weights{plan.scratch<double>(most * k * (k + n)), k, k + n};
  const Matrix q_matrix(q, k, q_size);

  clear(plan, io.residuals, kResiduals);
  for (int64_t first = 0; first < io.batch; first += most) {
    const int batch = static_cast<int>(min(most, io.batch - first));
    const LaunchShape everywhere = elementwise(plan, batch * a_size);
    plan.launch(kernel("widen_values"), everywhere, io.a + first * a_size, a, batch * a_size);
    plan.launch(kernel("widen_transposes"), everywhere, io.qt + first * q_size, q, batch * q_size, m, k);
    plan.launch(kernel("widen_transposes"), everywhere, io.rt + first * r_size, r, batch * r_size, k, n);

    sum_column_squares(plan, r, sums, batch, k, n, Rows::below_diagonal);
    plan.launch(kernel("check_triangle"), everywhere, sums, io.residuals + kTriangle, batch * n, first, n);

    plan.launch(kernel("fill_changes"), everywhere, a, q, r, weights.data, batch * weights.size(), m, n);
    eliminate(plan, weights, batch, 1e-4);
    sum_column_squares(plan, a, sums, batch, m, n, Rows::below_diagonal);
    plan.launch(kernel("check_signs_of_q"), everywhere, weights.data, sums, io.residuals + kSigns, batch, first, m, n);

    sum_column_squares(plan, a, norms, batch, m, n);
    plan.gemm({m, n, k, batch, q_matrix, {r, n, r_size}, {a, n, a_size}, 1, -1, Compute::f64});
    sum_column_squares(plan, a, sums, batch, m, n);
    plan.launch(kernel("check_errors"), everywhere, sums, norms, false, weights.data, io.residuals + kFactor, batch * n,
                first, k, n);

    plan.launch(kernel("set_identity"), everywhere, r, batch * int64_t{k} * k, k, k);
    plan.gemm({k, k, m, batch, q_matrix.transposed(), q_matrix, {r, k, int64_t{k} * k}, 1, -1, Compute::f64});
    sum_column_squares(plan, r, sums, batch, k, k);
    plan.launch(kernel("check_errors"), everywhere, sums, norms, true, weights.data, io.residuals + kOrthogonality,
                batch * k, first, k, n);
  }
}
