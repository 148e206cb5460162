// The input families. Some are F W F', where W is a diagonal of weights and F is random: orthogonal, which makes the
// weights the eigenvalues, or normal. The others are a formula for an entry of the lower triangle.
#pragma once

#include "judge/fraction.cuh"
#include "judge/random_q.cuh"

enum class Factor { none, orthogonal, normal };

inline Factor factor_of(Family family) {
  if (family == Family::psd || family == Family::gram) return Factor::normal;
  const bool planted = family >= Family::spectrum && family <= Family::spike;
  return planted || family == Family::mixed ? Factor::orthogonal : Factor::none;
}

// Six in fifteen matrices of a mixed batch are dense, as on the board.
inline Family own_family(Family family, Random matrix, int n) {
  constexpr Family kOthers[] = {Family::spectrum, Family::psd,       Family::psd,  Family::rankdef, Family::nearrank,
                                Family::repeated, Family::clustered, Family::band, Family::rowscale};
  const int draw = matrix[n].below(15);
  return family != Family::mixed ? family : draw < 9 ? kOthers[draw] : Family::dense;
}

inline float along(int i, int n) { return i / max(n - 1.0f, 1.0f); }

inline float fade(int i, int n, float decades) { return exp10f(-decades * along(i, n)); }

inline float weight(Family family, Random matrix, int i, int n, float cond) {
  constexpr float kLeast = 2 * FLT_EPSILON;
  const float sign = matrix[n + 1][i].below(2) ? 1 : -1, decades = max(cond, 1.0f), place = 2 * along(i, n) - 1;
  const int rank = max(1, 3 * n / 4), groups = max(1, min(16, n / 8));
  switch (family) {
    case Family::psd:
      return fade(i, n, 2 * decades);
    case Family::gram:  // an optimizer's statistics after a few steps
      return i < max(1, n / 8);
    case Family::rankdef:
      return i < rank ? fade(i, rank, decades) : 0;
    case Family::nearrank:
      return i < rank ? fade(i, rank, decades) : 1e-6f * fade(i - rank, n - rank, 2);
    case Family::repeated:
      return 2 * along(i / ceil_div(n, groups), groups) - 1;
    case Family::clustered:
      return i < n / 3 ? 1e-5f * place - 1 : 1 + (i < 2 * n / 3 ? 1e-6f : 1e-5f) * place;
    case Family::even:
      return sign * (1 - along(i, n) * (1 - kLeast));
    case Family::geometric:
      return sign * powf(kLeast, along(i, n));
    case Family::spike:
      return sign * (i == 0 ? 1 : kLeast);
    default:
      return (i % 2 ? 1 : -1) * fade(n - 1 - i, n, decades);
  }
}

inline float formula_entry(Family family, Random matrix, int row, int column, int n, float cond) {
  const int below = row - column;
  const float one = below == 0, noise = matrix[row][column].normal() * (below == 0 ? 1 : sqrtf(0.5f));
  const float constant = 1 + fraction(matrix[n + 2]), shape = fraction(matrix[n + 3]);
  const auto scaled = [&](float decades) { return noise * fade(row, n, decades) * fade(column, n, decades); };
  const auto scatter = [&](int i) { return exp10f(matrix[n + 4][i].below(21) - 10.0f); };
  switch (family) {
    case Family::diagonal:
      return one * constant * weight(family, matrix, row, n, cond);
    case Family::band:
      return (below <= max(2, min(32, n / 32)) ? noise : 0) + one * (2 * along(row, n) - 1);
    case Family::rowscale:
      return scaled(max(cond, 4.0f));
    case Family::zero:
      return 0;
    case Family::identity:
      return one * constant;
    case Family::ones:
      return constant;
    case Family::difference:
      return constant * (below == 1 ? -1 : 2 * one);
    case Family::wilkinson:  // copies of a matrix whose eigenvalues come in close pairs, joined by a weak link
      return below == 0 ? abs(row % 21 - 10) : below > 1 ? 0 : row % 21 > 0 ? 1 : exp10f(-2 - 8 * shape);
    case Family::hilbert:
      return constant / (row + column + 1);
    case Family::arrow:
      return below == 0 ? 1 : row == n - 1 ? noise * rsqrtf(n) : 0;
    case Family::blocks:  // the same block along the diagonal, so that every eigenvalue is repeated exactly
      return row / 7 == column / 7 ? matrix[row % 7][column % 7].normal() : 0;
    case Family::nearidentity:
      return one + exp10f(-3 - 5 * shape) * noise;
    case Family::scattered:
      return noise * scatter(row) * scatter(column);
    case Family::vast:  // the squares of these two leave FP32's range
      return scaled(cond) * 1e33f;
    case Family::minute:
      return scaled(cond) * 1e-33f;
    default:
      return scaled(cond);
  }
}

// `f` has orthogonal matrices if the family needs any, and is for the batch's matrices from the `first` on.
__global__ void weigh_factors(double* f, double* weighted, int64_t count, int64_t first, int n, Family family,
                              float cond, const uint64_t* seed) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, n, n);
    const Random matrix = Random{*seed}[first + at.matrix];
    const Family own = own_family(family, matrix, n);
    if (factor_of(own) == Factor::normal) f[i] = matrix[at.row][at.column].normal() * rsqrtf(n);
    weighted[i] = f[i] * weight(own, matrix, at.column, n, cond);
  }
}

__global__ void fill_symmetric(float* a, const double* product, int64_t count, int64_t first, int n, Family family,
                               float cond, const uint64_t* seed) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, n, n);
    const int row = max(at.row, at.column), column = min(at.row, at.column);
    const Random matrix = Random{*seed}[first + at.matrix];
    const Family own = own_family(family, matrix, n);
    a[i] = own == Family::lower && at.row < at.column ? 1e30f
           : factor_of(own) == Factor::none           ? formula_entry(own, matrix, row, column, n, cond)
                                                      : product[(at.matrix * n + row) * n + column];
  }
}

inline void plan_matrices(Plan& plan, const EighCase& io) {
  const int n = io.n;
  const Factor factor = factor_of(io.family);
  const int64_t size = int64_t{n} * n, most = matrices_in_part(io.batch, size, 1 << 26);
  const int64_t room = factor == Factor::none ? 0 : most * size;
  const auto f = plan.scratch<double>(room), weighted = plan.scratch<double>(room),
             product = plan.scratch<double>(room);
  RandomQ orthogonal(plan, most, n, n);
  for (int64_t first = 0; first < io.batch; first += most) {
    const int batch = static_cast<int>(min(most, io.batch - first));
    const LaunchShape everywhere = elementwise(plan, batch * size);
    if (factor == Factor::orthogonal) orthogonal.draw(product, f, first, batch, io.seed);
    if (factor != Factor::none) {
      plan.launch(kernel("weigh_factors"), everywhere, f, weighted, batch * size, first, n, io.family, io.cond,
                  io.seed);
      plan.gemm({n,
                 n,
                 n,
                 batch,
                 {weighted, n, size},
                 Matrix(f, n, size).transposed(),
                 {product, n, size},
                 1,
                 0,
                 Compute::f64});
    }
    plan.launch(kernel("fill_symmetric"), everywhere, io.a + first * size, product, batch * size, first, n, io.family,
                io.cond, io.seed);
  }
}
