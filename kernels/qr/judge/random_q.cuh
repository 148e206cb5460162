// Uniformly random matrices with orthonormal columns, in FP64.
#pragma once

#include <hone/random.cuh>
#include <hone/reduce.cuh>

#include "judge/form_q.cuh"

// With the seed's normal numbers from the `first` on.
__global__ void fill_normal(double* values, int64_t first, int64_t count, const uint64_t* seed) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) values[i] = Random{~*seed}[first + i].normal();
}

// Turns each column of normal numbers into the reflector that QR would make of it.
__global__ void make_random_reflectors(double* h, double* tau, int m, int n) {
  const int64_t j = blockIdx.x, matrix = blockIdx.y;
  h += matrix * m * n;
  double sum = 0;
  for (int64_t row = j + threadIdx.x; row < m; row += blockDim.x) sum += h[row * n + j] * h[row * n + j];
  const double alpha = h[j * n + j], beta = -copysign(sqrt(block_reduce(sum)), alpha);
  for (int64_t row = j + 1 + threadIdx.x; row < m; row += blockDim.x) h[row * n + j] /= alpha - beta;
  tau[matrix * n + j] = beta == 0 ? 0 : (beta - alpha) / beta;
}

class RandomQ {
 public:
  RandomQ(Plan& plan, int most_matrices, int m, int n)
      : plan_(plan),
        m_(m),
        n_(n),
        tau_(plan.scratch<double>(int64_t{most_matrices} * n)),
        former_(plan, most_matrices, m, n) {}

  // Fills `q` with `batch` of the seed's m x n matrices, from the `first` on. `work` is as large as `q`.
  void draw(Buffer<double> work, Buffer<double> q, int64_t first, int batch, Buffer<const uint64_t> seed) {
    const int64_t size = int64_t{m_} * n_;
    plan_.launch(kernel("fill_normal"), elementwise(plan_, batch * size), work, first * size, batch * size, seed);
    plan_.launch(kernel("make_random_reflectors"), {.grid = {n_, batch}, .block = m_ > 8192 ? 1024 : 64}, work, tau_,
                 m_, n_);
    former_.form(work, tau_, q, batch);
  }

 private:
  Plan& plan_;
  int m_, n_;
  Buffer<double> tau_;
  QFormer former_;
};
