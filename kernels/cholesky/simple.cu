// Cholesky of any size by Gaussian elimination in FP64, which eliminate.cuh has. That leaves multipliers below the
// diagonal and pivots on it. A column of L is a column of multipliers times the root of its pivot.
#include "eliminate.cuh"
#include "widen_symmetric.cuh"

__global__ void write_info(const double* work, int32_t* info, int batch, int64_t n) {
  for (int64_t i = grid_thread(); i < batch; i += grid_threads()) {
    int failed = 0;
    for (int j = n - 1; j >= 0; --j) {
      const double pivot = work[(i * n + j) * n + j];
      if (!(pivot > 0 && pivot < INFINITY)) failed = j + 1;
    }
    info[i] = failed;
  }
}

__global__ void write_l(const double* work, float* l, int64_t count, int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, column] = locate(i, n, n);
    const double entry =
        row < column ? 0 : (row == column ? 1 : work[i]) * sqrt(work[(matrix * n + column) * n + column]);
    l[i] = fminf(fmaxf(static_cast<float>(entry), -FLT_MAX), FLT_MAX);
  }
}

HONE_PLAN(Plan& plan, const Cholesky& io) {
  const int64_t size = int64_t{io.n} * io.n, most = min(io.batch, 32768);
  const Tables work{plan.scratch<double>(most * size), io.n, io.n};
  for (int64_t first = 0; first < io.batch; first += most) {
    const int batch = static_cast<int>(min(most, io.batch - first));
    const LaunchShape everywhere = elementwise(plan, batch * size);
    plan.launch(kernel("widen_symmetric"), everywhere, io.a + first * size, work.data, batch * size, io.n);
    eliminate(plan, work, batch, 0);
    plan.launch(kernel("write_info"), elementwise(plan, 16 * batch), work.data, io.info + first, batch, io.n);
    plan.launch(kernel("write_l"), everywhere, work.data, io.l + first * size, batch * size, io.n);
  }
}
