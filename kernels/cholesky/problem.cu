// The Cholesky problem's side of the judge: what the inputs are, and what makes an output right.
#include <hone/judge/columns.cuh>
#include <hone/problem.cuh>
#include <hone/reduce.cuh>

#include "judge/spd_families.cuh"

enum Residual { kFactor, kEntry, kTriangle, kInfo, kResiduals };

constexpr int kSlab = 2048;  // rows of L L' at a time

// In the kernels below a warp has a row. It stands for the column too, since A and L L' are symmetric.
inline LaunchShape over_rows(int64_t rows) { return {.grid = ceil_div(rows, 4), .block = 128}; }

// The generator's faults are plain to see: an entry that is not finite, or far too large for its diagonal entries.
// `soundness` gets, for each matrix, n minus the first row that has one.
__global__ void find_faults(const float* a, double* soundness, int64_t rows, int n) {
  if (grid_thread() / 32 >= rows) return;
  const auto [matrix, unused, row] = locate(grid_thread() / 32, 1, n);
  a += matrix * n * n;
  const double diagonal = a[row * int64_t{n + 1}];
  bool faulty = !(diagonal > 0 && diagonal < INFINITY);
  for (int column = threadIdx.x % 32; column < row; column += 32) {
    const double entry = a[int64_t{row} * n + column];
    faulty |= !(entry * entry < 4 * diagonal * a[column * int64_t{n + 1}]);
  }
  if (faulty) raise_to(&soundness[matrix], n - row);
}

__global__ void check_info(const int32_t* info, const double* soundness, double* residual, int batch, int n) {
  check_output(info, batch, residual,
               [&](int64_t i) { return Expected{soundness[i] > 0 ? n - soundness[i] + 1 : 0, 0.5}; });
}

// `product` has the rows from `top`. For the board tier, `sums` gets each matrix's |A| and |E|.
__global__ void check_rows(const float* a, const float* l, const double* product, const double* soundness, double* sums,
                           double* residuals, int64_t count, int64_t first, int top, int rows, int n, bool strict) {
  if (grid_thread() / 32 >= count) return;
  const Entry at = locate(grid_thread() / 32, 1, rows);
  const int64_t matrix = first + at.matrix, row = top + at.column;
  if (soundness[matrix] > 0) return;
  a += matrix * n * n, l += (matrix * n + row) * n, product += grid_thread() / 32 * n;

  double error = 0, size = 0, largest = 0, misplaced = 0;
  for (int64_t column = threadIdx.x % 32; column < n; column += 32) {
    const double scale = strict ? 1 / sqrt(double{a[row * (n + 1)]} * a[column * (n + 1)]) : 1;
    const double wanted = a[max(row, column) * n + min(row, column)] * scale, miss = product[column] * scale - wanted;
    error += strict ? miss * miss : fabs(miss), size += strict ? wanted * wanted : fabs(wanted);
    largest = fmax(largest, fabs(miss));
    misplaced += column > row ? l[column] != 0 : column == row && !(l[column] > 0);
  }
  error = warp_reduce(error), size = warp_reduce(size), largest = warp_reduce(largest, Max());
  if (warp_reduce(misplaced) > 0 && threadIdx.x % 32 == 0) check_column(&residuals[kTriangle], matrix, row, 2, 1);
  if (threadIdx.x % 32 > 0) return;
  if (strict) {
    const double bound = 0x1p-23 * (8 + log2(1.0 * n) / 2);
    check_column(&residuals[kFactor], matrix, row, sqrt(error), bound * sqrt(size));
    check_column(&residuals[kEntry], matrix, row, largest, 2 * bound);
  } else {
    raise_to(&sums[2 * matrix], size), raise_to(&sums[2 * matrix + 1], error == error ? error : INFINITY);
  }
}

__global__ void check_sums(const double* sums, double* residual, int batch, int n) {
  check_elements(batch, residual,
                 [&](int64_t i) { return share_of(sums[2 * i + 1], 20 * min(n, 4096) * 0x1p-23 * sums[2 * i]); });
}

HONE_GENERATE(Plan& plan, const CholeskyCase& io) { plan_matrices(plan, io); }

HONE_CHECK(Plan& plan, const CholeskyCheck& io) {
  const int n = io.n;
  const int64_t size = int64_t{n} * n, all = io.batch, most = matrices_in_part(io.batch, size, 1 << 26);
  const auto l = plan.scratch<double>(most * size), product = plan.scratch<double>(most * min(n, kSlab) * n);
  const auto soundness = plan.scratch<double>(3 * all), sums = soundness + all;

  clear(plan, io.residuals, kResiduals);
  plan.launch(kernel("clear_values"), elementwise(plan, 3 * all), soundness, 3 * all);
  plan.launch(kernel("find_faults"), over_rows(all * n), io.a, soundness, all * n, n);
  plan.launch(kernel("check_info"), spread(all), io.info, soundness, io.residuals + kInfo, io.batch, n);
  for (int64_t first = 0; first < all; first += most) {
    const int batch = static_cast<int>(min(most, all - first));
    plan.launch(kernel("widen_values"), elementwise(plan, batch * size), io.l + first * size, l, batch * size);
    for (int top = 0; top < n; top += kSlab) {
      const int rows = min(kSlab, n - top);
      const int64_t count = int64_t{batch} * rows;
      plan.gemm({rows,
                 n,
                 top + rows,
                 batch,
                 {l + int64_t{top} * n, n, size},
                 Matrix(l, n, size).transposed(),
                 {product, n, int64_t{rows} * n},
                 1,
                 0,
                 Compute::f64});
      plan.launch(kernel("check_rows"), over_rows(count), io.a, io.l, product, soundness, sums, io.residuals, count,
                  first, top, rows, n, io.accuracy == Accuracy::strict);
    }
  }
  plan.launch(kernel("check_sums"), spread(all), sums, io.residuals + kFactor, io.batch, n);
}
