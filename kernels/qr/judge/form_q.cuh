// The product of Householder reflectors as an explicit FP64 matrix. It is accumulated from the last block of reflectors
// to the first, each as I - V T V', so that nearly all of the work is matrix products.
#pragma once

#include <hone/memory.cuh>
#include <hone/plan.cuh>

constexpr int kBlock = 64;

// For kernels that stride over `count` elements.
inline LaunchShape elementwise(const Plan& plan, int64_t count) {
  return {.grid = min(count / 2048 + 1, static_cast<int64_t>(16 * plan.device.multiprocessors)), .block = 128};
}

struct Entry {
  int64_t matrix;
  int row, column;
};

inline Entry locate(int64_t index, int rows, int columns) {
  const int64_t line = index / columns;
  return {line / rows, static_cast<int>(line % rows), static_cast<int>(index - line * columns)};
}

__global__ void set_identity(double* q, int64_t count, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, n, n);
    q[i] = at.row == at.column;
  }
}

// Reflectors k to k + width, with their implied ones and zeros, as matrices of n - k rows.
__global__ void unpack_reflectors(const double* h, double* v, int64_t count, int n, int k, int width) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, n - k, width);
    v[i] = at.row > at.column ? h[(at.matrix * n + k + at.row) * n + k + at.column] : at.row == at.column;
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

class QFormer {
 public:
  QFormer(Plan& plan, int most_matrices, int n) : plan_(plan), n_(n) {
    const int64_t panel = static_cast<int64_t>(most_matrices) * n * min(n, kBlock);
    v_ = plan.scratch<double>(panel);
    t_ = plan.scratch<double>(panel);
    vt_ = plan.scratch<double>(panel);
    w_ = plan.scratch<double>(panel);
  }

  void form(Buffer<double> h, Buffer<double> tau, Buffer<double> q, int batch) {
    const int64_t size = static_cast<int64_t>(n_) * n_;
    plan_.launch(kernel("set_identity"), elementwise(plan_, batch * size), q, batch * size, n_);
    for (int k = (n_ - 1) / kBlock * kBlock; k >= 0; k -= kBlock) {
      const int m = n_ - k, width = min(m, kBlock);
      const int64_t panel = static_cast<int64_t>(m) * width;
      const Matrix v(v_, width, panel), t(t_, width, width * width), vt(vt_, width, panel), w(w_, m, panel);
      const Matrix rest(q + static_cast<int64_t>(k) * (n_ + 1), n_, size);

      plan_.launch(kernel("unpack_reflectors"), elementwise(plan_, batch * panel), h, v_, batch * panel, n_, k, width);
      plan_.gemm({width, width, m, batch, v.transposed(), v, t, 1, 0, Compute::f64});
      plan_.launch(kernel("gram_to_t"), {.grid = batch, .block = width}, t_, tau + k, n_, width);
      plan_.gemm({m, width, width, batch, v, t, vt, 1, 0, Compute::f64});
      plan_.gemm({width, m, m, batch, v.transposed(), rest, w, 1, 0, Compute::f64});
      plan_.gemm({m, m, width, batch, vt, w, rest, -1, 1, Compute::f64});
    }
  }

 private:
  Plan& plan_;
  int n_;
  Buffer<double> v_, t_, vt_, w_;
};
