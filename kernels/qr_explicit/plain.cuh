// Blocked Householder QR of m x n matrices in FP64, for any size on any card. In FP64 no square of a float overflows or
// underflows and no sum needs care, so this is the textbook's algorithm.
//
// A panel of 32 columns takes two launches for each column: one sums its products with the panel's other columns, and
// the other reflects them. The panel then gives up its part of R, and holds V with its ones and zeros written out.
// Matrix products apply it to other columns. The batch is taken in parts, to bound the scratch.
#pragma once

#include "entries.cuh"

namespace plain {

constexpr int kPanel = 32, kPanelWarps = 4;
constexpr double kNegligible = 1e-200;  // far under the square of any float, and far above underflow

// In both kernels of a panel, a lane has a column, and a block a share of the rows of one matrix. `top` is the pivot's
// row, and `rows` counts from it. `products` gets each share's sums, and then the pivot's row.
__global__ void sum_products(const double* top, double* products, int64_t size, int64_t stride, int rows, int j,
                             int width) {
  __shared__ double partial[kPanelWarps][kPanel];
  const int lane = threadIdx.x, shares = gridDim.y;
  top += blockIdx.x * size, products += blockIdx.x * int64_t{shares + 1} * kPanel;
  double sum = 0;
  for (int row = 1 + blockIdx.y * kPanelWarps + threadIdx.y; row < rows && lane < width; row += shares * kPanelWarps)
    sum += top[row * stride + j] * top[row * stride + lane];
  partial[threadIdx.y][lane] = sum;
  __syncthreads();
  if (threadIdx.y > 0 || lane >= width) return;
  for (int warp = 1; warp < kPanelWarps; ++warp) sum += partial[warp][lane];
  products[blockIdx.y * kPanel + lane] = sum;
  if (blockIdx.y == 0) products[shares * kPanel + lane] = top[lane];
}

__global__ void reflect_panel(double* top, const double* products, double* tau, int64_t size, int64_t stride, int rows,
                              int j, int width, int k) {
  const int lane = threadIdx.x, shares = gridDim.y;
  top += blockIdx.x * size, products += blockIdx.x * int64_t{shares + 1} * kPanel;
  double product = 0;
  for (int share = 0; share < shares && lane < width; ++share) product += products[share * kPanel + lane];
  const double below = __shfl_sync(kFullWarp, product, j), alpha = products[shares * kPanel + j];
  const bool spent = below < kNegligible;  // the reflector is the identity
  const double beta = spent ? alpha : -copysign(sqrt(alpha * alpha + below), alpha);
  const double own_tau = spent ? 0 : (beta - alpha) / beta, shrink = spent ? 0 : 1 / (alpha - beta);
  const bool is_right = lane > j && lane < width;
  const double weight = is_right ? own_tau * (products[shares * kPanel + lane] + product * shrink) : 0;

  for (int row = blockIdx.y * kPanelWarps + threadIdx.y; row < rows; row += shares * kPanelWarps) {
    double* line = top + row * stride;
    const double v = row == 0 ? 1 : __shfl_sync(kFullWarp, lane == j ? line[j] : 0, j) * shrink;
    if (is_right) line[lane] -= weight * v;
    if (lane == j) line[j] = row == 0 ? beta : v;
    if (lane == j && row == 0) tau[blockIdx.x * int64_t{k}] = own_tau;
  }
}

// Moves a panel's triangle of R to `saved`, and leaves the ones and zeros of V.
__global__ void set_triangle_aside(double* corner, double* saved, int64_t count, int64_t size, int64_t stride,
                                   int width, int k) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, column] = locate(i, width, width);
    double& entry = corner[matrix * size + row * stride + column];
    if (row <= column) saved[(matrix * k + row) * min(k, kPanel) + column] = entry, entry = row == column;
  }
}

// Turns V'X into the weights with which V is taken from X. Each reflector meets a column as those before it left it.
__global__ void solve_weights(double* dots, const double* gram, const double* tau, int64_t count, int columns,
                              int width, int k, bool forwards) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, column] = locate(i, 1, columns);
    const auto nth = [&](int step) { return forwards ? step : width - 1 - step; };
    double weights[kPanel];
    for (int step = 0; step < width; ++step) {
      const int64_t line = matrix * width + nth(step);
      double dot = dots[line * columns + column];
      for (int earlier = 0; earlier < step; ++earlier) dot -= gram[line * width + nth(earlier)] * weights[earlier];
      dots[line * columns + column] = weights[step] = tau[matrix * k + nth(step)] * dot;
    }
  }
}

// An entry of R on or above its diagonal, once a matrix is factored.
inline double entry_of_r(const double* work, const double* triangles, const Entry& at, int m, int n, int k) {
  const bool set_aside = at.column < k && at.row / kPanel == at.column / kPanel;
  return set_aside ? triangles[(at.matrix * k + at.row) * min(k, kPanel) + at.column % kPanel]
                   : work[(at.matrix * m + at.row) * n + at.column];
}

__global__ void write_r(const double* work, const double* triangles, float* rt, int64_t count, int m, int n) {
  const int k = min(m, n);
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, k, n);
    rt[(at.matrix * n + at.column) * k + at.row] = at.row <= at.column ? entry_of_r(work, triangles, at, m, n, k) : 0;
  }
}

// A slab is some columns of Q, from the column `first`. They start as those of the identity.
__global__ void start_slab(double* slab, int64_t count, int m, int columns, int first) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, m, columns);
    slab[i] = at.row == first + at.column;
  }
}

__global__ void write_slab(const double* slab, float* qt, int64_t count, int m, int columns, int k) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, m, columns);
    qt[(at.matrix * k + at.column) * m + at.row] = slab[i];
  }
}

// The scratch for one part of a batch. Its m x n matrices get k reflectors, and any further columns are only reflected.
class Householder {
 public:
  Householder(Plan& plan, int batch, int m, int n, int k, int most_multiplied = 0)
      : most(matrices_in_part(batch, int64_t{m} * n, max(int64_t{1} << 21, int64_t{batch} * m * n / 2))),
        work(plan.scratch<double>(int64_t{most} * m * n)),
        tau(plan.scratch<double>(int64_t{most} * k)),
        triangles(plan.scratch<double>(int64_t{most} * k * min(k, kPanel))),
        plan_(plan),
        m_(m),
        n_(n),
        k_(k),
        shares_(min(ceil_div(m, 16 * kPanelWarps), ceil_div(2 * plan.device.multiprocessors, most))),
        products_(plan.scratch<double>(int64_t{most} * (shares_ + 1) * kPanel)),
        gram_(plan.scratch<double>(int64_t{most} * min(k, kPanel) * min(k, kPanel))),
        dots_(plan.scratch<double>(int64_t{most} * min(k, kPanel) * max(n, most_multiplied))) {}

  void factor(int batch) {
    const LaunchShape over_rows{.grid = {batch, shares_}, .block = {kPanel, kPanelWarps}};
    for (int first = 0; first < k_; first += kPanel) {
      const int width = min(kPanel, k_ - first);
      for (int j = 0; j < width; ++j) {
        const auto top = at(first + j, first);
        const int rows = m_ - first - j;
        plan_.launch(kernel("plain::sum_products"), over_rows, top, products_, size(), n_, rows, j, width);
        plan_.launch(kernel("plain::reflect_panel"), over_rows, top, products_, tau + first + j, size(), n_, rows, j,
                     width, k_);
      }
      const int64_t count = int64_t{batch} * width * width;
      plan_.launch(kernel("plain::set_triangle_aside"), elementwise(plan_, count), at(first, first),
                   triangles + first * min(k_, kPanel), count, size(), n_, width, k_);
      if (first + width < n_)
        apply_panel(batch, first, {at(first, first + width), n_, size()}, n_ - first - width, true);
    }
  }

  void write_r(int batch, Buffer<float> rt) {
    const int64_t count = int64_t{batch} * k_ * n_;
    plan_.launch(kernel("plain::write_r"), elementwise(plan_, count), work, triangles, rt, count, m_, n_);
  }

  // `x` has m rows, of which only the first `filled` are not zero.
  void multiply_by_q(int batch, Buffer<double> x, int columns, int filled) {
    for (int first = (filled - 1) / kPanel * kPanel; first >= 0; first -= kPanel)
      apply_panel(batch, first, {x + int64_t{first} * columns, columns, int64_t{m_} * columns}, columns, false);
  }

  // Q is formed a quarter at a time.
  Buffer<double> make_slab() const { return plan_.scratch<double>(int64_t{most} * m_ * slab_columns()); }

  void write_q(int batch, Buffer<double> slab, Buffer<float> qt) {
    for (int left = 0; left < k_; left += slab_columns()) {
      const int columns = min(slab_columns(), k_ - left);
      const int64_t count = int64_t{batch} * m_ * columns;
      plan_.launch(kernel("plain::start_slab"), elementwise(plan_, count), slab, count, m_, columns, left);
      multiply_by_q(batch, slab, columns, left + columns);
      plan_.launch(kernel("plain::write_slab"), elementwise(plan_, count), slab, qt + int64_t{left} * m_, count, m_,
                   columns, k_);
    }
  }

  const int most;  // matrices in a part
  const Buffer<double> work, tau, triangles;

 private:
  int64_t size() const { return int64_t{m_} * n_; }
  int slab_columns() const { return ceil_div(k_, 4); }
  Buffer<double> at(int row, int column) const { return work + int64_t{row} * n_ + column; }

  // `x` starts at the panel's first row. Forwards, the reflectors make Q'X, and backwards Q X.
  void apply_panel(int batch, int first, const Matrix& x, int columns, bool forwards) {
    const int width = min(kPanel, k_ - first), rows = m_ - first;
    const Matrix v(at(first, first), n_, size()), dots(dots_, columns, int64_t{width} * columns);
    const int64_t count = int64_t{batch} * columns;
    plan_.gemm({width, width, rows, batch, v.transposed(), v, {gram_, width, width * width}, 1, 0, Compute::f64});
    plan_.gemm({width, columns, rows, batch, v.transposed(), x, dots, 1, 0, Compute::f64});
    plan_.launch(kernel("plain::solve_weights"), elementwise(plan_, 16 * count), dots_, gram_, tau + first, count,
                 columns, width, k_, forwards);
    plan_.gemm({rows, columns, width, batch, v, dots, x, -1, 1, Compute::f64});
  }

  Plan& plan_;
  int m_, n_, k_;
  int shares_;  // of a panel's rows
  Buffer<double> products_, gram_, dots_;
};

template <bool kWithQ>
void plan_qr(Plan& plan, Buffer<const float> a, Buffer<float> qt, Buffer<float> rt, int matrices, int m, int n) {
  const int k = min(m, n);
  const int64_t size = int64_t{m} * n;
  Householder qr(plan, matrices, m, n, k);
  const auto slab = kWithQ ? qr.make_slab() : Buffer<double>();
  for (int64_t first = 0; first < matrices; first += qr.most) {
    const int batch = static_cast<int>(min(int64_t{qr.most}, matrices - first));
    plan.launch(kernel("widen_values"), elementwise(plan, batch * size), a + first * size, qr.work, batch * size);
    qr.factor(batch);
    qr.write_r(batch, rt + first * k * n);
    if (kWithQ) qr.write_q(batch, slab, qt + first * m * k);
  }
}

}  // namespace plain
