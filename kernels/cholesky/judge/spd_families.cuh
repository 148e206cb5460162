// The input families. Each is a formula for an entry of the lower triangle, which may draw on a product F F'.
#pragma once

#include "entries.cuh"
#include "judge/fraction.cuh"

// The F of a family. That of a mixed batch is of low rank.
enum class Factor { none, normal, positive, cosines, thin };

inline Factor factor_of(Family family) {
  switch (family) {
    case Family::diagonal:
    case Family::tridiagonal:
    case Family::collinear:
    case Family::toeplitz:
    case Family::difference:
    case Family::hilbert:
    case Family::arrow:
    case Family::nearidentity:
      return Factor::none;
    case Family::spectrum:
      return Factor::cosines;
    case Family::positive:
      return Factor::positive;
    case Family::lowrank:
    case Family::singular:
    case Family::mixed:
      return Factor::thin;
    default:
      return Factor::normal;
  }
}

inline int rank_of(Factor factor, int n) { return factor == Factor::thin ? max(1, min(n / 8, 64)) : n; }

inline float fade(int i, int n, float decades) { return exp10f(-decades * i / max(n - 1.0f, 1.0f)); }

// The cosines are an orthogonal matrix. Their rows get random signs, and their columns the roots of the eigenvalues.
__global__ void fill_factor(float* f, int64_t count, int n, Factor factor, float cond, const uint64_t* seed) {
  const int rank = rank_of(factor, n);
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const auto [matrix, row, column] = locate(i, n, rank);
    const Random random = Random{~*seed}[matrix];
    float value = random[row][column].normal();
    if (factor == Factor::positive) value = fabsf(value);
    if (factor == Factor::cosines) {
      const float cosine = cospif((int64_t{2} * row + 1) * (2 * column + 1) % (int64_t{8} * n) / (4.0f * n));
      const float size = sqrtf(2 * fade(random[n][column].below(n), n, max(cond, 1.0f)));
      value = (random[n + 1][row].below(2) ? size : -size) * cosine;
    }
    f[i] = value * rsqrtf(rank);
  }
}

inline float definite_entry(Family family, Random matrix, int row, int column, int n, float cond, float product) {
  const Random own = matrix[row][column];
  const int below = row - column;
  const float one = below == 0, constant = 1 + fraction(matrix[n]), shape = fraction(matrix[n + 1]);
  const float least_ridge = (1e-5f + 2e-6f * sqrtf(n)) * one;  // several times what rounding takes from an eigenvalue
  const float dense = product + exp10f(-max(cond, 2.0f)) * one + least_ridge;
  const auto scaled = [&](float entry, auto scale) { return entry * scale(row) * scale(column); };

  switch (family) {
    case Family::diagonal:
      return one * fade(row, n, max(cond, 1.0f));
    case Family::spectrum:
      return product;
    case Family::lowrank:
      return product + exp10f(-min(max(cond, 3.0f), 4.0f)) * one;
    case Family::singular:
      return product + least_ridge;
    case Family::rowscale:
      return scaled(product + 1e-3f * one, [&](int i) { return fade(i, n, max(cond, 2.0f) / 2); }) + 1e-6f * one;
    case Family::tridiagonal:
      return below == 0 ? 1.5f + fraction(own) : below == 1 ? fraction(own) / 2 - 0.25f : 0;
    case Family::collinear:
      return constant * (1 + exp10f(-2 * shape) * one);
    case Family::toeplitz:
      return constant * (expf(-below * exp10f(-2 * shape)) + least_ridge);
    case Family::difference:
      return constant * (below == 1 ? -1 : 2 * (one + least_ridge));
    case Family::hilbert:
      return (1 + least_ridge) / (row + column + 1);
    case Family::arrow:  // every pivot takes a little from the last
      return below == 0 ? 1 : row == n - 1 ? (0.8f + fraction(own) / 8) * rsqrtf(n) : 0;
    case Family::nearidentity:
      return one + exp10f(-3 - 2 * shape) * own.normal();
    case Family::graded:
      return scaled(dense, [&](int i) { return fade(i, n, 12); });
    case Family::scattered:
      return scaled(dense, [&](int i) { return exp10f(matrix[n + 2][i].below(31) - 15.0f); });
    case Family::vast:
      return dense * 1e35f;
    case Family::minute:
      return dense * 1e-33f;
    default:
      return dense;
  }
}

// Two in three matrices get a fault that plainly stops the factorization in its row.
inline float broken_entry(float entry, Random matrix, int64_t index, int row, int column, int n) {
  const int bad_row = matrix[n + 3].below(n), bad_column = matrix[n + 4].below(bad_row + 1);
  if (index % 3 == 1 || row != bad_row) return entry;
  switch (matrix[n + 5].below(6)) {
    case 0:
      return column == row ? -entry : entry;
    case 1:
      return column == row ? 0 : entry;
    case 2:
      return column == bad_column ? (column == row ? -100 : 100) : entry;
    case 3:
      return column == bad_column ? NAN : entry;
    case 4:
      return column == bad_column ? INFINITY : entry;
    default:
      return column == bad_column ? -INFINITY : entry;
  }
}

// The families of a mixed batch take turns.
inline Family member_family(int64_t index) {
  constexpr Family kTurns[] = {Family::lowrank,    Family::singular, Family::collinear, Family::toeplitz,
                               Family::difference, Family::hilbert,  Family::arrow,     Family::nearidentity};
  return kTurns[index % 8];
}

__global__ void fill_matrices(float* a, const float* product, int64_t count, int n, Family family, float cond,
                              const uint64_t* seed) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, n, n);
    const int row = max(at.row, at.column), column = min(at.row, at.column);
    const Random matrix = Random{*seed}[at.matrix];
    const float drawn = factor_of(family) == Factor::none ? 0 : product[(at.matrix * n + row) * n + column];
    float entry = definite_entry(family == Family::mixed ? member_family(at.matrix) : family, matrix, row, column, n,
                                 cond, drawn);
    if (family == Family::broken) entry = broken_entry(entry, matrix, at.matrix, row, column, n);
    if (family == Family::lower && at.row < at.column) entry = (row + column) % 2 ? NAN : 1e30f;
    a[i] = entry;
  }
}

inline void plan_matrices(Plan& plan, const CholeskyCase& io) {
  const int n = io.n;
  const Factor factor = factor_of(io.family);
  const int64_t size = int64_t{n} * n, count = io.batch * size, rank = rank_of(factor, n);
  const auto product = plan.scratch<float>(factor == Factor::none ? 0 : count);
  if (factor != Factor::none) {  // F lies in `a` for the time being
    const Matrix f(io.a, rank, n * rank);
    plan.launch(kernel("fill_factor"), elementwise(plan, count), io.a, io.batch * n * rank, n, factor, io.cond,
                io.seed);
    // TF32 is quicker, and its errors are far under the ridge that goes with this factor.
    const Compute compute = factor == Factor::normal ? Compute::tf32 : Compute::f32;
    plan.gemm({n, n, static_cast<int>(rank), io.batch, f, f.transposed(), {product, n, size}, 1, 0, compute});
  }
  plan.launch(kernel("fill_matrices"), elementwise(plan, count), io.a, product, count, n, io.family, io.cond, io.seed);
}
