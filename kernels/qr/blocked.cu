// Blocked Householder QR in the WY form, for any batch and n.
//
// factor_panel reduces up to 32 columns with the panel in one block's registers. It leaves the reflectors V, and
// their inner products, in scratch. update_trailing then applies all of them to the rest of the matrix on tensor cores:
// W = V'C, a forward substitution that stands for T', and C -= V W. Tall panels are narrower, so that they still fit.
//
// Matrices are row-major. The first pass reads a and writes h, and the others work in place.
#include <hone/memory.cuh>
#include <hone/mma.cuh>
#include <hone/plan.cuh>
#include <hone/reduce.cuh>
#include <hone/sync.cuh>

HONE_KNOB(kPanel, 32, {16, 32});
HONE_KNOB(kPanelThreads, 256, {64, 128, 256, 512});
HONE_KNOB(kUpdateWarps, 8, {4, 8, 16});
HONE_KNOB(kStrip, 32, {32, 64, 128});  // columns that one block updates
HONE_KNOB(kUnroll, 2, {1, 2, 4});
HONE_KNOB(kOverlap, 1, {0, 1});

// A column whose squares sum to less, once its largest entry is scaled to 1, has nothing left to zero.
constexpr float kNegligible = 1e-30f;

// Combines one value for each column over the block. Lane c of every warp gets column c % kWidth.
template <int kWarps, int kWidth, typename Op>
__forceinline__ float reduce_columns(const float (&values)[kWidth], float (&partial)[kWarps][32], Op op) {
  const int lane = threadIdx.x % 32;
  partial[threadIdx.x / 32][lane] = warp_reduce_scatter(values, op);
  __syncthreads();
  float result = partial[0][lane];
#pragma unroll
  for (int warp = 1; warp < kWarps; ++warp) result = op(result, partial[warp][lane]);
  return result;
}

// Thread t holds rows t, t + kThreads, ... of the panel. Each step rotates the columns by one place, so the column in
// hand is always x[.][0] and the loop over columns need not be unrolled.
template <int kThreads, int kRows, int kWidth>
__global__ __launch_bounds__(kThreads) void factor_panel(const float* from, float* h, float* tau, float* v, float* gram,
                                                         int n, int k) {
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
  float largest[kWidth] = {};
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    const int64_t row = tid + i * kThreads;
    x[i] = load<kWidth>(from + corner + row * n, row < m ? m : 0, aligned);
#pragma unroll
    for (int c = 0; c < kWidth; ++c) largest[c] = fmaxf(largest[c], fabsf(x[i][c]));
  }

  // Scaling a column by a power of two is exact, changes only its part of R, and keeps its squares in range.
  const int exponent = min(max(__float_as_int(reduce_columns(largest, partial[1], Max())) >> 23, 1), 253);
  const float scale = __int_as_float((254 - exponent) << 23), unscale = __int_as_float(exponent << 23);
#pragma unroll
  for (int c = 0; c < kWidth; ++c) {
    const float factor = __shfl_sync(kFullWarp, scale, c);
#pragma unroll
    for (int i = 0; i < kRows; ++i) x[i][c] *= factor;
  }

#pragma unroll 1
  for (int j = 0; j < kWidth; ++j) {
    // The products of column j with every column, below the pivot row.
    float dots[kWidth] = {};
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const float below = i > 0 || tid > j ? x[i][0] : 0;
#pragma unroll
      for (int c = 0; c < kWidth; ++c) dots[c] += below * x[i][c];
    }
    if (tid == j) store(pivot_row[j % 2], x[0]);
    const float dot = reduce_columns(dots, partial[j % 2], Sum());

    // The reflector, and its product with the column in this lane's slot.
    const float alpha = pivot_row[j % 2][0], sigma = __shfl_sync(kFullWarp, dot, 0);
    const bool spent = sigma < kNegligible;
    const float beta = spent ? alpha : -copysignf(sqrtf(alpha * alpha + sigma), alpha);
    const float tau_j = spent ? 0 : (beta - alpha) / beta, shrink = spent ? 0 : 1 / (alpha - beta);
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
  Vector<float, kWidth> top = x[0];
#pragma unroll
  for (int c = 0; c < kWidth; ++c) {
    const float factor = __shfl_sync(kFullWarp, unscale, c);
    if (tid <= c) top[c] *= factor, x[0][c] = tid == c;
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
__global__ __launch_bounds__(32 * kUpdateWarps) void update_trailing(const float* from, float* h, const float* v,
                                                                     const float* gram, int n, int k) {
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
  const auto read = [&](int row, int column) {
    return load<4>(from + place(row, column), valid(row, column), aligned);
  };
  v += matrix * round_up(m, 16) * kWidth;
  wait_for_previous_step();
  let_next_step_start();

  for (int i = threadIdx.x; i < kWidth * kWidth; i += blockDim.x) {
    products[i / kWidth][i % kWidth] = gram[matrix * kWidth * kWidth + i];
  }

  // W' = C'V, eight rows at a time.
  float sums[2][kTiles][4] = {};
#pragma unroll kUnroll
  for (int row = 8 * share + t; row - t < m; row += 8 * kShares) {
    const auto c0 = read(row, 4 * g), c1 = read(row + 4, 4 * g);
    const auto v0 = load<kTiles>(v + row * kWidth + g * kTiles), v1 = load<kTiles>(v + (row + 4) * kWidth + g * kTiles);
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
    store<4>(&w[share][(2 * t + e) * kTiles + q][group + 4 * g],
             {sums[0][q][e], sums[0][q][2 + e], sums[1][q][e], sums[1][q][2 + e]});
  }
  __syncthreads();
  for (int i = threadIdx.x; i < kWidth * kStrip; i += blockDim.x) {
#pragma unroll
    for (int other = 1; other < kShares; ++other) w[0][i / kStrip][i % kStrip] += w[other][i / kStrip][i % kStrip];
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

  for (int k = 0, width = 0; k < io.n; k += width) {
    // Half of a multiprocessor's registers hold 32,768 entries, and a thread can spare 128.
    const int rows = max(ceil_pow2(io.n - k), 32);
    width = min(max(32768 / rows, 8), kPanel);
    const int threads = max(min(rows, kPanelThreads), min(rows * width / 128, 256));
    const Buffer<const float> from = k == 0 ? io.a : io.h.as<const float>();
    plan.launch(kernel("factor_panel", threads, rows / threads, width),
                {.grid = batch, .block = threads, .dependent = kOverlap && k > 0}, from, io.h, io.tau, v, gram, io.n,
                k);

    const int strips = ceil_div(io.n - k - width, kStrip), shares = kUpdateWarps * 32 / kStrip;
    if (k + width >= io.n) break;
    plan.launch(kernel("update_trailing", width),
                {.grid = batch * strips,
                 .block = 32 * kUpdateWarps,
                 .shared = shares * width * (kStrip + 4) * sizeof(float),
                 .dependent = kOverlap != 0},
                from, io.h, v, gram, io.n, k);
  }
}
