// Q, the product of Householder reflectors, in FP64: as an explicit matrix, or times a triangle. The reflectors are
// applied from the last block to the first, each as I - V T V', so that nearly all of the work is matrix products.
#pragma once

#include "entries.cuh"

constexpr int kBlock = 64;

// Reflectors k to k + width, with their implied ones and zeros, as matrices of m - k rows.
__global__ void unpack_reflectors(const double* h, double* v, int64_t count, int m, int n, int k, int width) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, m - k, width);
    v[i] = at.row > at.column ? h[(at.matrix * m + k + at.row) * n + k + at.column] : at.row == at.column;
  }
}

// Reflector i moves a column by its weight times |v|, and |v|^2 = 2 / tau. `squares` sums those moves' squares.
__global__ void add_moves(const double* weights, const double* tau, double* squares, int64_t count, int n, int k,
                          int width) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, 1, n - k);
    for (int j = 0; j < width; ++j) {
      const double weight = weights[(at.matrix * width + j) * (n - k) + at.column];
      if (weight != 0) squares[at.matrix * n + k + at.column] += 2 * weight * weight / fabs(tau[at.matrix * n + k + j]);
    }
  }
}

// Replaces V'V with T. Its rows are independent, and no division is needed, so tau = 0 is no special case.
__global__ void gram_to_t(double* gram, const double* tau, int n, int width) {
  __shared__ double t[kBlock][kBlock + 1];
  gram += static_cast<int64_t>(blockIdx.x) * width * width;
  tau += static_cast<int64_t>(blockIdx.x) * n;
  const int row = threadIdx.x;
  for (int j = 0; j < width; ++j) {
    double sum = 0;
    for (int i = 0; i < j; ++i) sum += t[row][i] * gram[j * width + i];
    t[row][j] = tau[j] * ((row == j) - sum);
  }
  __syncthreads();
  for (int j = 0; j < width; ++j) gram[row * width + j] = t[row][j];
}

// For n reflectors of m rows, with m >= n. All matrices are m x n.
class QFormer {
 public:
  QFormer(Plan& plan, int most_matrices, int m, int n) : plan_(plan), m_(m), n_(n) {
    const int64_t lines = static_cast<int64_t>(most_matrices) * min(n, kBlock);
    v_ = plan.scratch<double>(lines * m);
    t_ = plan.scratch<double>(lines * n);
    dots_ = plan.scratch<double>(lines * n);
    w_ = plan.scratch<double>(lines * n);
  }

  void form(Buffer<double> h, Buffer<double> tau, Buffer<double> q, int batch) {
    const int64_t count = static_cast<int64_t>(batch) * m_ * n_;
    plan_.launch(kernel("set_identity"), elementwise(plan_, count), q, count, m_, n_);
    apply(h, tau, q, batch, [](int, int) {});
  }

  // Replaces the upper triangular x with Q x, and adds the square of each column's movement to `squares`.
  void multiply(Buffer<double> h, Buffer<double> tau, Buffer<double> x, Buffer<double> squares, int batch) {
    apply(h, tau, x, batch, [&](int k, int width) {
      const int64_t count = static_cast<int64_t>(batch) * (n_ - k);
      plan_.launch(kernel("add_moves"), elementwise(plan_, count * width), w_, tau, squares, count, n_, k, width);
    });
  }

 private:
  // Calls after_block(first reflector, reflectors) while w_ holds that block's weights.
  template <typename AfterBlock>
  void apply(Buffer<double> h, Buffer<double> tau, Buffer<double> x, int batch, AfterBlock after_block) {
    for (int k = (n_ - 1) / kBlock * kBlock; k >= 0; k -= kBlock) {
      const int rows = m_ - k, columns = n_ - k, width = min(columns, kBlock);
      const int64_t panel = static_cast<int64_t>(rows) * width;
      const Matrix v(v_, width, panel), t(t_, width, width * width);
      const Matrix dots(dots_, columns, width * columns), w(w_, columns, width * columns);
      const Matrix rest(x + static_cast<int64_t>(k) * (n_ + 1), n_, static_cast<int64_t>(m_) * n_);

      plan_.launch(kernel("unpack_reflectors"), elementwise(plan_, batch * panel), h, v_, batch * panel, m_, n_, k,
                   width);
      plan_.gemm({width, width, rows, batch, v.transposed(), v, t, 1, 0, Compute::f64});
      plan_.launch(kernel("gram_to_t"), {.grid = batch, .block = width}, t_, tau + k, n_, width);
      plan_.gemm({width, columns, rows, batch, v.transposed(), rest, dots, 1, 0, Compute::f64});
      plan_.gemm({width, columns, width, batch, t, dots, w, 1, 0, Compute::f64});
      plan_.gemm({rows, columns, width, batch, v, w, rest, -1, 1, Compute::f64});
      after_block(k, width);
    }
  }

  Plan& plan_;
  int m_, n_;
  Buffer<double> v_, t_, dots_, w_;
};
