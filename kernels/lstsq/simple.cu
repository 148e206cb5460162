// Least squares of any size through the FP64 Householder QR of plain.cuh. A tall A is factored with b beside it, which
// becomes Q'b, and R x = Q'b is solved. For a wide A = R'Q', x is Q times the solution of R'y = b.
#include <hone/reduce.cuh>

#include "plain.cuh"
#include "tall.cuh"

// Copies `rows` rows of each b to matrices of `height` rows that are `stride` apart, and zeros to their other rows.
__global__ void place_sides(const float* b, double* to, int64_t count, int rows, int height, int sides, int stride) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, side] = locate(i, height, sides);
    to[(matrix * height + row) * stride + side] = row < rows ? b[(matrix * rows + row) * sides + side] : 0;
  }
}

// Solves with R, or with its transpose, in the first k rows of y. A block has one side of one matrix.
__global__ void substitute(const double* work, const double* triangles, double* y, int rows, int columns, int k,
                           int sides, int stride, bool transposed) {
  const int64_t matrix = blockIdx.x / sides;
  const auto nth = [&](int step) { return transposed ? step : k - 1 - step; };
  const auto r = [&](int i, int j) {
    return plain::entry_of_r(work, triangles, {matrix, min(i, j), max(i, j)}, rows, columns, k);
  };
  const auto entry = [&](int i) -> double& { return y[(matrix * rows + i) * stride + blockIdx.x % sides]; };
  for (int step = 0; step < k; ++step) {
    const int j = nth(step);
    const double solved = entry(j) / r(j, j) + 0 * r(j, j);  // an infinite pivot must show
    for (int later = step + 1 + threadIdx.x; later < k; later += blockDim.x)
      entry(nth(later)) -= r(nth(later), j) * solved;
    __syncthreads();
    if (threadIdx.x == 0) entry(j) = solved;
  }
}

// What is left of Q'b below its first n rows. A block has one side of one matrix.
__global__ void write_misfit(const double* y, float* misfit, int rows, int n, int sides, int stride) {
  y += int64_t{blockIdx.x} / sides * rows * stride + blockIdx.x % sides;
  double sum = 0;
  for (int64_t row = n + threadIdx.x; row < rows; row += blockDim.x) sum += y[row * stride] * y[row * stride];
  sum = block_reduce(sum);
  if (threadIdx.x == 0) misfit[blockIdx.x] = sum;
}

__global__ void write_x(const double* y, float* x, int64_t count, int rows, int n, int sides, int stride) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, side] = locate(i, n, sides);
    x[i] = y[(matrix * rows + row) * stride + side];
  }
}

HONE_PLAN(Plan& plan, const Lstsq& io) {
  const int m = io.m, n = io.n, sides = io.sides, rows = max(m, n), k = min(m, n);
  const bool wide = m < n;
  const int columns = wide ? k : k + sides, stride = wide ? sides : columns;
  plain::Householder qr(plan, io.batch, rows, columns, k, sides);
  const auto y = wide ? plan.scratch<double>(int64_t{qr.most} * n * sides) : qr.work + k;
  for (int64_t first = 0; first < io.batch; first += qr.most) {
    const int64_t batch = min(int64_t{qr.most}, io.batch - first);
    const LaunchShape everywhere = elementwise(plan, batch * rows * (k + sides));
    plan.launch(kernel("widen_as_tall"), everywhere, io.a + first * m * n, qr.work, batch * m * n, m, n, columns);
    plan.launch(kernel("place_sides"), everywhere, io.b + first * m * sides, y, batch * rows * sides, m, rows, sides,
                stride);
    qr.factor(batch);
    plan.launch(kernel("substitute"), {.grid = batch * sides, .block = min(round_up(k, 32), 512)}, qr.work,
                qr.triangles, y, rows, columns, k, sides, stride, wide);
    plan.launch(kernel("write_misfit"), {.grid = batch * sides, .block = min(round_up(rows, 32), 512)}, y,
                io.misfit + first * sides, rows, n, sides, stride);
    if (wide) qr.multiply_by_q(batch, y, sides, k);
    plan.launch(kernel("write_x"), everywhere, y, io.x + first * n * sides, batch * n * sides, rows, n, sides, stride);
  }
}
