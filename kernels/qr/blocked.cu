// Blocked Householder QR in the WY form, for any batch and n.
//
// factor_panel reduces up to 32 columns with the panel in one block's registers. It leaves the reflectors V, and
// their inner products, in scratch. update_trailing then applies all of them to the rest of the matrix on tensor cores:
// W = V'C, a forward substitution that stands for T', and C -= V W. Tall panels are narrower, so that they still fit.
//
// Matrices are row-major. The work is done in place in h, between the two kernels of column_scaling.cuh.
#include <hone/memory.cuh>
#include <hone/mma.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>
#include <hone/sync.cuh>

#include "column_scaling.cuh"
#include "pairwise.cuh"
#include "reflector.cuh"

HONE_KNOB(kPanel, 32, {16, 32});
HONE_KNOB(kPanelThreads, 256, {64, 128, 256, 512});
HONE_KNOB(kUpdateWarps, 8, {4, 8, 16});
HONE_KNOB(kStrip, 32, {32, 64, 128});  // columns that one block updates
HONE_KNOB(kUnroll, 2, {1, 2, 4});
HONE_KNOB(kOverlap, 1, {0, 1});

// A long sum of like terms rounds the same way again and again, so V'C is summed in runs of this many steps.
constexpr int kRun = 8;

// Sums one value for each column over the block. Lane c of every warp gets column c % kWidth.
template <int kWarps, int kWidth>
__forceinline__ float sum_columns(const float (&values)[kWidth], float (&partial)[kWarps][32]) {
  const int lane = threadIdx.x % 32;
  partial[threadIdx.x / 32][lane] = warp_reduce_scatter(values);
  __syncthreads();
  return pairwise<kWarps>([&](int warp) { return partial[warp][lane]; });
}

// Thread t holds rows t, t + kThreads, ... of the panel. Each step rotates the columns by one place, so the column in
// hand is always x[.][0] and the loop over columns need not be unrolled.
template <int kThreads, int kRows, int kWidth>
__global__ __launch_bounds__(kThreads) void factor_panel(float* h, float* tau, float* v, float* gram, int n, int k) {
  constexpr int kWarps = kThreads / 32;
  __shared__ float partial[2][kWarps][32];
  __shared__ __align__(16) float pivot_row[2][kWidth], broadcast[kWarps][32];
  const int tid = threadIdx.x, slot = tid % kWidth, m = n - k;
  const int64_t matrix = blockIdx.x, corner = (matrix * n + k) * n + k;
  const bool aligned = n % 4 == 0;
  float* const mine = broadcast[tid / 32];
  wait_for_previous_step();
  let_next_step_start();

  Vector<float, kWidth> x[kRows];
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    const int64_t row = tid + i * kThreads;
    x[i] = load<kWidth>(h + corner + row * n, row < m ? m : 0, aligned);
  }

#pragma unroll 1
  for (int j = 0; j < kWidth; ++j) {
    // The products of column j with every column, below the pivot row.
    float dots[kWidth];
#pragma unroll
    for (int c = 0; c < kWidth; ++c) {
      dots[c] =
          pairwise_dot<kRows>([&](int i) { return i > 0 || tid > j ? x[i][0] : 0; }, [&](int i) { return x[i][c]; });
    }
    if (tid == j) store(pivot_row[j % 2], x[0]);
    const float dot = sum_columns(dots, partial[j % 2]);

    // The reflector, and its product with the column in this lane's slot.
    const auto [beta, tau_j, shrink] = Reflector(pivot_row[j % 2][0], __shfl_sync(kFullWarp, dot, 0));
    const float product = pivot_row[j % 2][slot] + dot * shrink;
    mine[tid % 32] = j + slot < kWidth ? tau_j * product : 0;
    if (tid < kWidth) gram[(matrix * kWidth + j) * kWidth + (j + slot) % kWidth] = slot == 0 ? tau_j : product;
    if (tid == 0 && j < m) tau[matrix * n + k + j] = tau_j;
    __syncwarp();

    const auto weights = load<kWidth>(mine);
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const bool below = i > 0 || tid > j;
      const float first = x[i][0], v_i = below ? first * shrink : tid == j;
#pragma unroll
      for (int c = 1; c < kWidth; ++c) x[i][c - 1] = x[i][c] - v_i * weights[c];
      x[i][kWidth - 1] = below ? v_i : tid == j ? beta : first;
    }
  }

  // h gets R and the reflectors together. v gets the reflectors alone, padded with zeros to whole tiles.
  const Vector<float, kWidth> top = x[0];
#pragma unroll
  for (int c = 0; c < kWidth; ++c) {
    if (tid <= c) x[0][c] = tid == c;
  }
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    const int64_t row = tid + i * kThreads;
    store(h + corner + row * n, i == 0 ? top : x[i], row < m ? m : 0, aligned);
    if (row < round_up(m, 16)) store(v + (matrix * round_up(m, 16) + row) * kWidth, x[i]);
  }
}

// A warp has 32 columns and a share of the rows. Which column stands where in a tile is free to choose, so each lane
// takes neighbouring ones, and fragments come straight from memory as vectors.
template <int kWidth>
__global__ __launch_bounds__(32 * kUpdateWarps, 16 / kUpdateWarps) void update_trailing(float* h, const float* v,
                                                                                        const float* gram, int n,
                                                                                        int k) {
  constexpr int kTiles = kWidth / 8, kGroups = kStrip / 32, kShares = kUpdateWarps / kGroups;
  using Left = Tf32<4, true>;
  using Right = Tf32<2, true>;
  auto* w = dynamic_shared<float[kWidth][kStrip + 4]>();  // one for each share of the rows
  __shared__ __align__(16) float products[kWidth][kWidth];

  const int strips = ceil_div(n - k - kWidth, kStrip), m = n - k;
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const int group = threadIdx.x / 32 % kGroups * 32, share = threadIdx.x / 32 / kGroups;
  const int first_column = k + kWidth + blockIdx.x % strips * kStrip + group;
  const int64_t matrix = blockIdx.x / strips, corner = (matrix * n + k) * n + first_column;
  const bool aligned = n % 4 == 0;
  const auto place = [&](int row, int column) { return corner + static_cast<int64_t>(row) * n + column; };
  const auto valid = [&](int row, int column) { return row < m ? n - first_column - column : 0; };
  const auto read = [&](int row, int column) { return load<4>(h + place(row, column), valid(row, column), aligned); };
  v += matrix * round_up(m, 16) * kWidth;
  wait_for_previous_step();
  let_next_step_start();

  for (int i = threadIdx.x; i < kWidth * kWidth; i += blockDim.x) {
    products[i / kWidth][i % kWidth] = gram[matrix * kWidth * kWidth + i];
  }

  // W' = C'V, eight rows at a time.
  const auto sum_at = [&](int q, int e) { return &w[share][(2 * t + e) * kTiles + q][group + 4 * g]; };
#pragma unroll
  for (int i = 0; i < 2 * kTiles; ++i) store<4>(sum_at(i / 2, i % 2), {});
  for (int first = 8 * share; first < m; first += 8 * kShares * kRun) {
    const int end = min(first + 8 * kShares * kRun, m);
    float sums[2][kTiles][4] = {};
#pragma unroll kUnroll
    for (int row = first + t; row - t < end; row += 8 * kShares) {
      const auto c0 = read(row, 4 * g), c1 = read(row + 4, 4 * g);
      const auto v0 = load<kTiles>(v + row * kWidth + g * kTiles),
                 v1 = load<kTiles>(v + (row + 4) * kWidth + g * kTiles);
      const Left columns[2] = {Left({c0[0], c0[1], c1[0], c1[1]}), Left({c0[2], c0[3], c1[2], c1[3]})};
#pragma unroll
      for (int q = 0; q < kTiles; ++q) {
        const Right reflectors({v0[q], v1[q]});
        mma(sums[0][q], columns[0], reflectors);
        mma(sums[1][q], columns[1], reflectors);
      }
    }
#pragma unroll
    for (int i = 0; i < 2 * kTiles; ++i) {
      const int q = i / 2, e = i % 2;
      Vector<float, 4> total = load<4>(sum_at(q, e));
#pragma unroll
      for (int c = 0; c < 4; ++c) total[c] += sums[c / 2][q][c % 2 * 2 + e];
      store(sum_at(q, e), total);
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < kWidth * kStrip; i += blockDim.x) {
    w[0][i / kStrip][i % kStrip] = pairwise<kShares>([&](int other) { return w[other][i / kStrip][i % kStrip]; });
  }
  __syncthreads();

  // Reflector j meets the column as the earlier ones have left it. tau stands on the diagonal of `products`.
  if (threadIdx.x < kStrip) {
    float weights[kWidth];
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      float weight = w[0][j][threadIdx.x];
#pragma unroll
      for (int i = 0; i < j; ++i) weight -= products[j][i] * weights[i];
      w[0][j][threadIdx.x] = weights[j] = weight * products[j][j];
    }
  }
  __syncthreads();

  // C -= V W, sixteen rows at a time.
  Right weights[kTiles][4];
#pragma unroll
  for (int i = 0; i < 4 * kTiles; ++i) {
    const int q = i / 4, p = i % 4, j = 2 * (kTiles * t + q),
              column = group + p / 2 * 16 + g / 2 * 4 + p % 2 * 2 + g % 2;
    weights[q][p] = Right({w[0][j][column], w[0][j + 1][column]});
  }
  for (int row = 16 * share + g; row - g < m; row += 16 * kShares) {
    Vector<float, 4> c[2][2];
#pragma unroll
    for (int i = 0; i < 4; ++i) c[i / 2][i % 2] = read(row + i / 2 * 8, i % 2 * 16 + 4 * t);
    const auto v0 = load<2 * kTiles>(v + row * kWidth + 2 * kTiles * t);
    const auto v1 = load<2 * kTiles>(v + (row + 8) * kWidth + 2 * kTiles * t);
    float change[4][4] = {};
#pragma unroll
    for (int q = 0; q < kTiles; ++q) {
      const Left reflectors({v0[2 * q], v1[2 * q], v0[2 * q + 1], v1[2 * q + 1]});
#pragma unroll
      for (int p = 0; p < 4; ++p) mma(change[p], reflectors, weights[q][p]);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int down = i / 2, across = i % 2, column = 16 * across + 4 * t;
#pragma unroll
      for (int e = 0; e < 4; ++e) c[down][across][e] -= change[2 * across + e / 2][2 * down + e % 2];
      store(h + place(row + 8 * down, column), c[down][across], valid(row + 8 * down, column), aligned);
    }
  }
}

HONE_PLAN(Plan& plan, const Qr& io) {
  const int64_t batch = io.batch;
  const auto v = plan.scratch<float>(batch * round_up(io.n, 16) * kPanel);
  const auto gram = plan.scratch<float>(batch * kPanel * kPanel);
  const auto norms = plan.scratch<double>(batch * io.n);

  plan.launch(kernel("scale_input"), over_columns(io.batch, io.n), io.a, io.h, norms, io.n);
  for (int k = 0, width = 0; k < io.n; k += width) {
    // Half of a multiprocessor's registers hold 32,768 entries, and a thread can spare 128.
    const int rows = max(ceil_pow2(io.n - k), 32);
    width = min(max(32768 / rows, 8), kPanel);
    const int threads = max(min(rows, kPanelThreads), min(rows * width / 128, 256));
    plan.launch(kernel("factor_panel", threads, rows / threads, width),
                {.grid = batch, .block = threads, .dependent = kOverlap && k > 0}, io.h, io.tau, v, gram, io.n, k);

    const int strips = ceil_div(io.n - k - width, kStrip), shares = kUpdateWarps * 32 / kStrip;
    if (k + width >= io.n) break;
    plan.launch(kernel("update_trailing", width),
                {.grid = batch * strips,
                 .block = 32 * kUpdateWarps,
                 .shared = shares * width * (kStrip + 4) * sizeof(float),
                 .dependent = kOverlap != 0},
                io.h, v, gram, io.n, k);
  }
  plan.launch(kernel("rescale_output"), over_columns(io.batch, io.n), io.h, norms, io.n);
}
