// The eigendecomposition of any size, by the textbook's method in FP64.
//
// Householder reflectors H take A to a tridiagonal T = H'A H, one row at a time. Shifted QR steps then rotate T into
// its eigenvalues, and the same rotations turn the identity into Z, whose rows are T's eigenvectors. Q is H Z', sorted.
#include <hone/reduce.cuh>

#include "judge/form_q.cuh"
#include "widen_symmetric.cuh"

constexpr double kNegligible = 1e-10;    // of T's norm
constexpr double kLeastSquare = 1e-200;  // far under the square of any FP32 number, and far from underflow
constexpr int kColumns = 128;            // of Z, for one block

__global__ void mark_faulty(const float* a, double* work, int64_t count, int64_t size) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    if (!isfinite(a[i])) work[i / size * size] = NAN;
  }
}

// A block for each matrix. Row k becomes the vector v of reflector k + 1, which column k + 1 of `h` gets too.
// `t` has the diagonal of each T, and then the entries beside it.
__global__ void make_reflector(double* work, double* h, double* tau, double* t, int n, int k) {
  const int64_t matrix = blockIdx.x;
  double* v = work + (matrix * n + k) * n;
  double squares = 0;
  for (int i = k + 2 + threadIdx.x; i < n; i += blockDim.x) squares += v[i] * v[i];
  const double alpha = k + 1 < n ? v[k + 1] : 0;
  squares = block_reduce(squares);
  const bool reflects = squares > kLeastSquare;
  const double beta = reflects ? -copysign(sqrt(alpha * alpha + squares), alpha) : alpha;
  for (int i = k + 1 + threadIdx.x; i < n; i += blockDim.x) {
    h[(matrix * n + i) * n + k + 1] = v[i] = i == k + 1 ? 1 : reflects ? v[i] / (alpha - beta) : 0;
  }
  if (threadIdx.x > 0) return;
  t[2 * matrix * n + k] = v[k], t[(2 * matrix + 1) * n + k] = beta;
  tau[matrix * n + (k + 1) % n] = reflects ? (beta - alpha) / beta : 0;
}

// A warp for each row after k. The first pass makes p = tau A v, and the second, which `updates`, applies the
// reflector from both sides: A -= v w' + w v', where w = p - (tau / 2) (p'v) v.
__global__ void reflect_rows(double* work, const double* tau, double* p, int n, int k, bool updates) {
  const int64_t matrix = blockIdx.y, row = k + 1 + grid_thread() / 32;
  if (row >= n) return;
  const double* v = work + (matrix * n + k) * n;
  double* entries = work + (matrix * n + row) * n;
  p += matrix * n;
  const int first = k + 1 + threadIdx.x % 32;
  double dot = 0;
  for (int i = first; i < n; i += 32) dot += (updates ? p : entries)[i] * v[i];
  dot = warp_reduce(dot) * tau[matrix * n + k + 1];
  if (!updates && threadIdx.x % 32 == 0) p[row] = dot;
  for (int i = first; updates && i < n; i += 32) entries[i] -= v[row] * p[i] + (p[row] - dot * v[row]) * v[i];
}

struct Rotation {
  double c, s;
};

// One QR step on rows `low` to `high` of the T with diagonal d and neighbours e, shifted as Wilkinson does.
inline void qr_step(double* d, double* e, Rotation* rotations, int low, int high) {
  const double half = (d[high - 1] - d[high]) / 2, last = e[high - 1] * e[high - 1];
  double x = d[low] - d[high] + last / (half + copysign(sqrt(half * half + last), half)), bulge = e[low];
  for (int k = low; k < high; ++k) {
    const double squares = x * x + bulge * bulge, inverse = rsqrt(squares);
    const auto [c, s] = rotations[k] = squares > kLeastSquare ? Rotation{x * inverse, bulge * inverse} : Rotation{1, 0};
    if (k > low) e[k - 1] = c * x + s * bulge;
    const double gap = d[k + 1] - d[k], moved = s * (s * gap + 2 * c * e[k]);
    d[k] += moved, d[k + 1] -= moved;
    x = e[k] = c * s * gap + (c * c - s * s) * e[k];
    if (k + 1 < high) bulge = s * e[k + 1], e[k + 1] *= c;
  }
}

inline void rotate_column(double* column, const Rotation* rotations, int low, int high, int64_t n) {
  constexpr int kAhead = 8;  // entries that are loaded together
  double upper = column[low * n];
  for (int k = low; k < high; k += kAhead) {
    double lower[kAhead];
    for (int i = 0; i < kAhead; ++i) lower[i] = column[min(k + i + 1, high) * n];
    for (int i = 0; i < kAhead && k + i < high; ++i) {
      const auto [c, s] = rotations[k + i];
      column[(k + i) * n] = c * upper + s * lower[i];
      upper = c * lower[i] - s * upper;
    }
  }
  column[high * n] = upper;
}

// A thread for each column of Z. Each block works on a copy of its T, in `copies`, with room for a step's rotations.
// A matrix that is not finite, or does not converge, gets eigenvalues of NaN.
__global__ void diagonalize(const double* t, double* copies, double* z, double* values, int n) {
  __shared__ int low, high;
  const int64_t matrix = blockIdx.y, column = grid_thread();
  double *d = copies + (matrix * gridDim.x + blockIdx.x) * 4 * n, *e = d + n, squares = 0;
  const auto rotations = reinterpret_cast<Rotation*>(e + n);
  for (int i = threadIdx.x; i < 2 * n; i += kColumns) d[i] = t[matrix * 2 * n + i], squares += d[i] * d[i];
  const double negligible = kNegligible * sqrt(block_reduce(squares));
  if (threadIdx.x == 0) high = n - 1;
  bool converged = false;
  for (int step = 0; step < 30 * n && !converged; ++step) {
    __syncthreads();
    if (threadIdx.x == 0) {
      while (high > 0 && !(fabs(e[high - 1]) > negligible)) --high;
      for (low = high; low > 0 && fabs(e[low - 1]) > negligible;) --low;
      if (low < high) qr_step(d, e, rotations, low, high);
    }
    __syncthreads();
    converged = high == 0;
    if (column < n) rotate_column(z + matrix * n * n + column, rotations, low, high, n);
  }
  if (column < n) values[matrix * n + column] = converged && isfinite(negligible) ? d[column] : NAN;
}

// A thread for each eigenvalue, whose place is the number of those that come before it.
__global__ void write_sorted(const double* unsorted, const double* vectors, float* values, float* q, int64_t count,
                             int n) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const int64_t start = i / n * n;
    int place = 0;
    for (int64_t j = start; j < start + n; ++j)
      place += j < i ? !(unsorted[j] > unsorted[i]) : unsorted[j] < unsorted[i];
    values[start + place] = unsorted[i];
    for (int64_t row = start; row < start + n; ++row) q[row * n + place] = vectors[row * n + i - start];
  }
}

HONE_PLAN(Plan& plan, const Eigh& io) {
  const int n = io.n, blocks = ceil_div(n, kColumns);
  const int64_t size = int64_t{n} * n, most = matrices_in_part(io.batch, size, 1 << 27);
  const auto work = plan.scratch<double>(most * size), reflectors = plan.scratch<double>(most * size);
  const auto h = plan.scratch<double>(most * size), copies = plan.scratch<double>(most * blocks * 4 * n);
  const auto tau = plan.scratch<double>(most * n), p = plan.scratch<double>(most * n);
  const auto t = plan.scratch<double>(most * 2 * n), values = plan.scratch<double>(most * n);
  QFormer former(plan, most, n, n);

  for (int64_t first = 0; first < io.batch; first += most) {
    const int batch = static_cast<int>(min(most, io.batch - first));
    const int64_t count = batch * size, lines = int64_t{batch} * n;
    const LaunchShape everywhere = elementwise(plan, count);
    plan.launch(kernel("widen_symmetric"), everywhere, io.a + first * size, work, count, n);
    plan.launch(kernel("mark_faulty"), everywhere, io.a + first * size, work, count, size);
    plan.launch(kernel("clear_values"), everywhere, reflectors, count);
    for (int k = 0; k < n; ++k) {
      plan.launch(kernel("make_reflector"), {.grid = batch, .block = n > 64 ? 256 : 32}, work, reflectors, tau, t, n,
                  k);
      if (k + 2 >= n) continue;
      const LaunchShape rows{.grid = {ceil_div(n - k - 1, 4), batch}, .block = 128};
      plan.launch(kernel("reflect_rows"), rows, work, tau, p, n, k, false);
      plan.launch(kernel("reflect_rows"), rows, work, tau, p, n, k, true);
    }
    former.form(reflectors, tau, h, batch);

    const auto z = work, vectors = reflectors;
    plan.launch(kernel("set_identity"), everywhere, z, count, n, n);
    plan.launch(kernel("diagonalize"), {.grid = {blocks, batch}, .block = kColumns}, t, copies, z, values, n);
    plan.gemm({n, n, n, batch, {h, n, size}, Matrix(z, n, size).transposed(), {vectors, n, size}, 1, 0, Compute::f64});
    plan.launch(kernel("write_sorted"), elementwise(plan, 16 * lines), values, vectors, io.values + first * n,
                io.q + first * size, lines, n);
  }
}
