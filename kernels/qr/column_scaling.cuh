// The first and last step of a QR that works in place. Scaling a column changes only that column of R.
//
// scale_input takes each column's norm to about 2^20, so that nothing later overflows or underflows. rescale_output
// gives each column of R the norm that the input's had, as an orthogonal Q demands. That also removes the drift of
// the norm, which reflector.cuh describes.
//
// A block of 32 x kScalingRows threads has 32 columns of one matrix.
#pragma once

#include <hone/math.cuh>
#include <hone/plan.cuh>

constexpr int kScalingRows = 16;

inline LaunchShape over_columns(int batch, int n) {
  return {.grid = {batch, ceil_div(n, 32)}, .block = {32, kScalingRows}};
}

// The 2-norm of the first `rows` entries of this thread's column. The whole block calls it.
__forceinline__ double norm_of_column(const float* top, int rows, int64_t n) {
  __shared__ double partial[kScalingRows][32];
  double sum = 0;
#pragma unroll 8
  for (int row = threadIdx.y; row < rows; row += kScalingRows) sum += double{top[row * n]} * top[row * n];
  partial[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  sum = 0;
  for (int part = 0; part < kScalingRows; ++part) sum += partial[part][threadIdx.x];
  return sqrt(sum);
}

__global__ void scale_input(const float* __restrict__ a, float* __restrict__ h, double* norms, int64_t n) {
  const int column = blockIdx.y * 32 + threadIdx.x, rows = column < n ? n : 0;
  const int64_t top = blockIdx.x * n * n + column;
  const double norm = norm_of_column(a + top, rows, n);
  const float scale = normalizer<20>(norm).scale;
#pragma unroll 8
  for (int row = threadIdx.y; row < rows; row += kScalingRows) h[top + row * n] = a[top + row * n] * scale;
  if (threadIdx.y == 0 && column < n) norms[blockIdx.x * n + column] = norm;
}

__global__ void rescale_output(float* h, const double* norms, int64_t n) {
  const int column = blockIdx.y * 32 + threadIdx.x, rows = column < n ? column + 1 : 0;
  float* top = h + blockIdx.x * n * n + column;
  const double norm = norm_of_column(top, rows, n);
  if (norm == 0) return;
  const double factor = norms[blockIdx.x * n + column] / norm;
#pragma unroll 8
  for (int row = threadIdx.y; row < rows; row += kScalingRows) top[row * n] *= factor;
}
