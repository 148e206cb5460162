// The eigh problem's side of the judge: what the inputs are, and what makes an output right.
#include <hone/judge/columns.cuh>
#include <hone/problem.cuh>

#include "judge/symmetric_families.cuh"
#include "widen_symmetric.cuh"

enum Residual { kEquation, kOrthogonality, kReconstruction, kOrder, kResiduals };

constexpr double kEps = 0x1p-23;

// `largest` gets each matrix's eigenvalue of the largest size.
__global__ void check_order(const float* values, double* largest, double* residual, int64_t count, int64_t first,
                            int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, 1, n);
    raise_to(&largest[at.matrix], fabs(values[i]));
    if (at.column > 0 && values[i] < values[i - 1]) check_column(residual, first + at.matrix, at.column, 2, 1);
  }
}

__global__ void scale_columns(const double* q, const float* values, double* scaled, int64_t count, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, n, n);
    scaled[i] = q[i] * values[at.matrix * n + at.column];
  }
}

inline double column_norm(const double* x, Entry at, int n, bool euclidean) {
  double sum = 0;
  for (int row = 0; row < n; ++row) {
    const double entry = x[(at.matrix * n + row) * n + at.column];
    sum += euclidean ? entry * entry : fabs(entry);
  }
  return euclidean ? sqrt(sum) : sum;
}

__global__ void find_largest_column_sums(const double* a, double* sums, int64_t count, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    raise_to(&sums[i / n], column_norm(a, locate(i, 1, n), n, false));
  }
}

// Holds each column of `errors` to `bound`, times its matrix's norm if the error is `relative`.
__global__ void check_errors(const double* errors, const double* norms, bool relative, double bound, bool strict,
                             double* residual, int64_t count, int64_t first, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, 1, n);
    const double underflow = relative ? n * 0x1p-149 : 0;
    check_column(residual, first + at.matrix, at.column, column_norm(errors, at, n, strict),
                 bound * (relative ? norms[at.matrix] : 1) + underflow);
  }
}

HONE_GENERATE(Plan& plan, const EighCase& io) { plan_matrices(plan, io); }

HONE_CHECK(Plan& plan, const EighCheck& io) {
  const int n = io.n;
  const bool strict = io.accuracy == Accuracy::strict;
  const int64_t size = int64_t{n} * n, most = matrices_in_part(io.batch, size, 1 << 26);
  const auto a = plan.scratch<double>(most * size), q = plan.scratch<double>(most * size);
  const auto errors = plan.scratch<double>(most * size);
  const auto largest_values = plan.scratch<double>(2 * most), largest_sums = largest_values + most;
  const Matrix a_matrix(a, n, size), q_matrix(q, n, size), error_matrix(errors, n, size);
  const double board_bound = 100 * min(n, 4096) * kEps, growth = sqrt(sqrt(1.0 * n));

  clear(plan, io.residuals, kResiduals);
  for (int64_t first = 0; first < io.batch; first += most) {
    const int batch = static_cast<int>(min(most, io.batch - first));
    const int64_t count = batch * size, columns = int64_t{batch} * n;
    const LaunchShape everywhere = elementwise(plan, count), by_column = elementwise(plan, 16 * columns);
    const auto values = io.values + first * n;
    const auto check = [&](Residual which, Buffer<double> found, double bound) {
      plan.launch(kernel("check_errors"), by_column, found, strict ? largest_values : largest_sums,
                  which != kOrthogonality, bound, strict, io.residuals + which, columns, first, n);
    };
    plan.launch(kernel("widen_symmetric"), everywhere, io.a + first * size, a, count, n);
    plan.launch(kernel("widen_values"), everywhere, io.q + first * size, q, count);
    plan.launch(kernel("clear_values"), by_column, largest_values, 2 * most);
    plan.launch(kernel("check_order"), by_column, values, largest_values, io.residuals + kOrder, columns, first, n);
    plan.launch(kernel("find_largest_column_sums"), by_column, a, largest_sums, columns, n);

    plan.launch(kernel("set_identity"), everywhere, errors, count, n, n);
    plan.gemm({n, n, n, batch, q_matrix.transposed(), q_matrix, error_matrix, 1, -1, Compute::f64});
    check(kOrthogonality, errors, strict ? (8 + 11 * growth) * kEps : board_bound);

    plan.launch(kernel("scale_columns"), everywhere, q, values, errors, count, n);
    plan.gemm({n, n, n, batch, a_matrix, q_matrix, error_matrix, 1, -1, Compute::f64});
    check(kEquation, errors, strict ? (12 + 6 * growth) * kEps : 2 * board_bound);

    if (strict) continue;  // its other two bounds limit this error
    plan.launch(kernel("scale_columns"), everywhere, q, values, errors, count, n);
    plan.gemm({n, n, n, batch, error_matrix, q_matrix.transposed(), a_matrix, 1, -1, Compute::f64});
    check(kReconstruction, a, 4 * board_bound);
  }
}
