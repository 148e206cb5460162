// The prefix sum's side of the judge: what the inputs are, and what makes an output right.
#include <hone/memory.cuh>
#include <hone/problem.cuh>
#include <hone/random.cuh>

__global__ void draw(float* x, const uint64_t* seed, int size, int family) {
  const Random random{*seed};
  for (int64_t i = grid_thread(); i < size; i += grid_threads()) {
    const float value = random[0][i].normal();
    switch (static_cast<Family>(family)) {
      case Family::normal:
        x[i] = value;
        break;
      case Family::positive:
        x[i] = fabsf(value);
        break;
      case Family::sparse:
        x[i] = i == 0 || random[1][i].below(1000) == 0 ? value : 0;
        break;
    }
  }
}

HONE_GENERATE(Plan& plan, const ScanCase& io) {
  plan.launch(kernel("draw"), {.grid = ceil_div(int64_t{io.size}, 4096), .block = 256}, io.x, io.seed, io.size,
              io.family);
}

// The reference shares no trick with a fast scan: each thread walks along a piece of the input, in FP64.
__global__ void sum_pieces(const float* x, double* sums, double* squares, double* residuals, int64_t size, int length) {
  const int64_t piece = grid_thread(), end = min(size, (piece + 1) * length);
  double sum = 0, square = 0;
  for (int64_t i = piece * length; i < end; ++i) sum += x[i], square += static_cast<double>(x[i]) * x[i];
  sums[piece] = sum;
  squares[piece] = square;
  if (piece < 2) residuals[piece] = 0;
}

// NaN counts as infinite, so that it can never pass.
inline double worse(double share, double error, double bound) {
  return error == 0 ? share : fmax(share, error == error ? error / bound : INFINITY);
}

__global__ void compare_pieces(const float* x, const float* out, const double* sums, const double* squares,
                               double* residuals, int64_t size, int length) {
  const int64_t piece = grid_thread(), end = min(size, (piece + 1) * length);
  double sum = 0, square = 0, shares[2] = {};
  for (int earlier = 0; earlier < piece; ++earlier) sum += sums[earlier], square += squares[earlier];
  const double tolerance = 1e-5 * sqrt(static_cast<double>(size));
  for (int64_t i = piece * length; i < end; ++i) {
    sum += x[i], square += static_cast<double>(x[i]) * x[i];
    const double error = fabs(out[i] - sum);
    shares[0] = worse(shares[0], error, tolerance * (1 + fabs(sum)));
    shares[1] = worse(shares[1], error, 1e-4 * (fabs(sum) + sqrt(square)));
  }
  for (int i = 0; i < 2; ++i) {  // non-negative doubles are ordered like their bits
    atomicMax(reinterpret_cast<unsigned long long*>(residuals + i), __double_as_longlong(shares[i]));
  }
}

HONE_CHECK(Plan& plan, const ScanCheck& io) {
  const int blocks = ceil_div(static_cast<int>(sqrtf(io.size)), 16), pieces = 32 * blocks;
  const int length = ceil_div(int64_t{io.size}, pieces);
  const auto sums = plan.scratch<double>(pieces), squares = plan.scratch<double>(pieces);
  const LaunchShape shape{.grid = blocks, .block = 32};
  plan.launch(kernel("sum_pieces"), shape, io.x, sums, squares, io.residuals, io.size, length);
  plan.launch(kernel("compare_pieces"), shape, io.x, io.out, sums, squares, io.residuals, io.size, length);
}
