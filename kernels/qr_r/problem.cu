// The judge's side of R alone. R is right if it is the exact R of a matrix A + E whose columns are near A's.
//
// Then D = R'R - A'A is A'E + E'A and a little more. That D is small says too little, since it hides errors in the
// directions where A is small. So D is also taken in the basis X of whitening.cuh: an entry of X'D X is about an error
// of A X, which is an error of A times a gain.
//
// D would be huge for a very wide A. That is checked in groups: its first m columns, with some of the others at a time.
#include <hone/problem.cuh>

#include "judge/column_bound.cuh"
#include "judge/families.cuh"
#include "judge/signs.cuh"
#include "judge/whitening.cuh"

enum Residual { kGram, kBackward, kTriangle, kSigns, kResiduals };

constexpr double kMostGain = 1e3;  // from the first column beyond it, rounding may decide the reflectors

// A group has n columns, and leaves out `skipped` after the first m.
inline int column_of_whole(int column, int m, int skipped) { return column < m ? column : column + skipped; }

__global__ void widen_group(const float* a, const float* rt, double* wide_a, double* wide_r, int64_t count, int m,
                            int n, int whole_n, int skipped) {
  const int k = min(m, n);
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, column] = locate(i, m, n);
    const int source = column_of_whole(column, m, skipped);
    wide_a[i] = a[(matrix * m + row) * whole_n + source];
    if (row < k) wide_r[(matrix * k + row) * n + column] = rt[(matrix * whole_n + source) * k + row];
  }
}

// The first k rows of R - A, whose elimination gives the reflectors' weights.
__global__ void fill_changes(const double* a, const double* r, double* table, int64_t count, int m, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, min(m, n), n);
    table[i] = r[i] - a[(at.matrix * m + at.row) * n + at.column];
  }
}

// Also counts each matrix's reflectors that are `certain`.
__global__ void check_signs_of_r(const double* weights, const double* r, const double* gains, const double* below,
                                 int* certain, double* residual, int batch, int64_t first, int m, int n) {
  const int64_t k = min(m, n);
  for (int64_t i = grid_thread(); i < batch; i += grid_threads()) {
    int columns = 0;
    while (columns < k && gains[i * n + columns] < kMostGain) ++columns;
    certain[i] = columns;
    check_signs(residual, first + i, below + i * n, m, columns, 0.01,
                [&](int j) { return weights[(i * k + j) * n + j] / r[(i * k + j) * n + j]; });
  }
}

// A matrix has one bound, that of the column which moves most, since X mixes the columns.
__global__ void find_bounds(const double* weights, const double* r, const int* certain, double* bounds, int64_t count,
                            int k, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, 1, n);
    double moves = 0;
    for (int j = 0; j < min(at.column + 1, certain[at.matrix]); ++j) {
      const int64_t row = (at.matrix * k + j) * n;
      const double tau = weights[row + j] / r[row + j], weight = weights[row + at.column];
      if (tau > 0.5) moves += 2 * weight * weight / tau;
    }
    raise_to(&bounds[at.matrix], column_bound(1, fmax(2.0, sqrt(moves)), factor_slack(k), k));
  }
}

__global__ void check_gram(const double* d, const double* bounds, double* residual, int64_t count, int64_t first, int m,
                           int n, int skipped) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, column] = locate(i, 1, n);
    double largest = 0;
    for (int j = 0; j <= column; ++j) largest = fmax(largest, fabs(d[(matrix * n + j) * n + column]));
    check_column(residual, first + matrix, column_of_whole(column, m, skipped), largest, 2 * bounds[matrix]);
  }
}

// A gain holds for errors that are independent from column to column. Like columns are rounded alike, and their errors
// can add up to the 1-norm of a column of X. A quarter of that is allowed for.
__global__ void allow_for_like_errors(const double* table, double* gains, int64_t count, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    double sum = 0;
    for (int j = 0; j <= i % n; ++j) sum += fabs(table[(2 * i + 1) * n + j]);
    gains[i] = fmax(gains[i], sum / 4);
  }
}

__global__ void check_backward(const double* xdx, const double* gains, const double* bounds, double* residual,
                               int64_t count, int64_t first, int m, int n, int skipped) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, column] = locate(i, 1, n);
    double squares = 0;
    for (int j = 0; j <= column; ++j) {
      const double entry = xdx[(matrix * n + j) * n + column], gain = gains[matrix * n + j];
      squares += entry * entry / (gain * gain + gains[i] * gains[i]);
    }
    check_column(residual, first + matrix, column_of_whole(column, m, skipped), sqrt(squares), bounds[matrix]);
  }
}

HONE_GENERATE(Plan& plan, const QrRCase& io) {
  plan_inputs(plan, io.a, io.batch, io.m, io.n, {io.family, io.cond, io.seed});
}

HONE_CHECK(Plan& plan, const QrRCheck& io) {
  const int m = io.m, k = min(m, io.n), n = min(io.n, k + max(3 * k, 32));
  const int64_t a_size = int64_t{m} * n, r_size = int64_t{k} * n, square = int64_t{n} * n;
  const int64_t most = matrices_in_part(io.batch, max(a_size, square), 1 << 26);
  const auto a = plan.scratch<double>(most * a_size), r = plan.scratch<double>(most * r_size);
  const auto d = plan.scratch<double>(most * square);
  const auto below = plan.scratch<double>(most * n), bounds = plan.scratch<double>(most);
  const auto certain = plan.scratch<int>(most);
  const Whitening whitening(plan, most, n);
  const Tables weights{d, k, n};
  const Matrix a_matrix(a, n, a_size), r_matrix(r, n, r_size), d_matrix(d, n, square),
      spare = whitening.table.from(0, 0);

  const auto check_group = [&](int64_t first, int skipped) {
    const int batch = static_cast<int>(min(most, io.batch - first));
    const int64_t columns = int64_t{batch} * n;
    const LaunchShape everywhere = elementwise(plan, batch * a_size), by_column = elementwise(plan, 16 * columns);
    plan.launch(kernel("widen_group"), everywhere, io.a + first * m * io.n, io.rt + first * k * io.n, a, r,
                batch * a_size, m, n, io.n, skipped);
    whitening.find(plan, a, batch, m);
    plan.launch(kernel("divide_by_norms"), everywhere, r, whitening.squares, batch * r_size, k, n);

    sum_column_squares(plan, r, below, batch, k, n, Rows::below_diagonal);
    plan.launch(kernel("check_triangle"), by_column, below, io.residuals + kTriangle, columns, first, n);

    plan.launch(kernel("fill_changes"), everywhere, a, r, weights.data, batch * r_size, m, n);
    eliminate(plan, weights, batch, 0.1 / kMostGain);
    sum_column_squares(plan, a, below, batch, m, n, Rows::below_diagonal);
    plan.launch(kernel("check_signs_of_r"), by_column, weights.data, r, whitening.gains, below, certain,
                io.residuals + kSigns, batch, first, m, n);
    plan.launch(kernel("clear_values"), by_column, bounds, batch);
    plan.launch(kernel("find_bounds"), by_column, weights.data, r, certain, bounds, columns, k, n);

    plan.gemm({n, n, m, batch, a_matrix.transposed(), a_matrix, d_matrix, 1, 0, Compute::f64});
    plan.gemm({n, n, k, batch, r_matrix.transposed(), r_matrix, d_matrix, 1, -1, Compute::f64});
    plan.launch(kernel("check_gram"), by_column, d, bounds, io.residuals + kGram, columns, first, m, n, skipped);
    plan.gemm({n, n, n, batch, d_matrix, whitening.x(), spare, 1, 0, Compute::f64});
    plan.gemm({n, n, n, batch, whitening.x_transposed(), spare, d_matrix, 1, 0, Compute::f64});
    plan.launch(kernel("allow_for_like_errors"), by_column, whitening.table.data, whitening.gains, columns, n);
    plan.launch(kernel("check_backward"), by_column, d, whitening.gains, bounds, io.residuals + kBackward, columns,
                first, m, n, skipped);
  };

  clear(plan, io.residuals, kResiduals);
  for (int64_t first = 0; first < io.batch; first += most) {
    for (int skipped = 0; skipped + n < io.n; skipped += n - k) check_group(first, skipped);
    check_group(first, io.n - n);
  }
}
