// The input families, for m x n matrices. Most are a formula for each entry; `gram`, `kahan` and `soap` start from a
// matrix product.
#pragma once

#include <hone/random.cuh>

#include "judge/borderline.cuh"
#include "judge/random_q.cuh"

// Six in twelve matrices of a mixed batch are dense.
inline Family draw_family(Random random) {
  constexpr Family kOthers[] = {Family::rankdef, Family::nearrank, Family::clustered,
                                Family::band,    Family::rowscale, Family::nearcollinear};
  const int draw = random.below(12);
  return draw < 6 ? kOthers[draw] : Family::dense;
}

inline float entry(Family family, Random matrix, int row, int column, int m, int n, float cond, float product) {
  const auto along = [&](int i) { return i / max(n - 1.0f, 1.0f); };
  const auto fade = [&](int i, float decades) { return exp10f(-decades * along(i)); };
  const auto diagonal = [&](float last) { return row == column ? 1 + (last - 1) * along(row) : 0.0f; };
  const float noise = matrix[row][column].normal();
  const float shrink = fade(column, cond);
  const int rank = max(1, 3 * min(m, n) / 4);

  switch (family) {
    case Family::upper:
      return ((row <= column ? noise : 0) + diagonal(0.25f)) * shrink;
    case Family::diagonal:
      return row == column ? copysignf(fade(column, max(cond, 2.0f)), noise) : 0;
    case Family::rankdef:
      return column < rank ? noise * shrink : 0;
    case Family::nearrank:
      return (column < rank ? noise : matrix[row][column % rank].normal() + 1e-5f * noise) * shrink;
    case Family::clustered:
      if (n >= 8 && column >= n / 2 - 2 && column < n / 2 + 2) return noise * sqrtf(FLT_EPSILON);
      return column < n / 2 ? noise : noise * 4 * FLT_EPSILON;
    case Family::band:
      return ((abs(row - column) <= max(2, min(32, n / 32)) ? noise : 0) + diagonal(0.5f)) * shrink;
    case Family::nearcollinear:
      return (matrix[row][n].normal() + 1e-4f * noise) * shrink;
    case Family::rowscale:
      return noise * exp10f(-max(cond, 4.0f) * (row / max(m - 1.0f, 1.0f)));
    case Family::gram:
    case Family::kahan:
    case Family::soap:
      return product * shrink;
    case Family::hilbert:
      return 1 / (row + column + 1.0f) * shrink;
    case Family::ones:
      return shrink;
    case Family::zero:
      return 0;
    case Family::zerofirst:
      return column < n / 4 ? 0 : noise * shrink;
    case Family::huge:
      return noise * 1e12f * shrink;
    case Family::tiny:
      return noise * 1e-12f * shrink;
    case Family::vast:  // the squares of these two leave FP32's range
      return noise * 1e28f * shrink;
    case Family::minute:
      return noise * 1e-28f * shrink;
    case Family::companion:   // the last column passes through every reflector
    case Family::lopsided: {  // the same, with a first column that makes it look small
      const float coefficient = column == n - 1 ? 1 : 0.01f * noise;
      const float weight = family == Family::lopsided && column == 0 ? 64 : 1;
      return (row == 0 ? coefficient : row == column + 1) * weight * shrink;
    }
    case Family::graded:
      return noise * fade(column, max(cond, 8.0f));
    case Family::scattered:  // neighbouring columns differ by up to 40 decades
      return noise * exp10f(matrix[m + 1][column].below(41) - 20.0f);
    case Family::nearidentity:  // a panel changes the diagonal by less than its last bit
      return ((row == column) + 4e-5f * noise) * shrink;
    default:
      return noise * shrink;
  }
}

// `product` holds `product_count` entries, and repeats if the batch has more.
__global__ void fill_input(float* a, int64_t count, int m, int n, Family family, float cond, bool strict,
                           const uint64_t* seed, const double* product, int64_t product_count) {
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, m, n);
    const Random matrix = Random{*seed}[at.matrix];
    const Family own = family == Family::mixed ? draw_family(matrix[m]) : family;
    a[i] = own == Family::borderline
               ? borderline_entry(matrix, at.matrix, count / m / n, at.row, at.column, m, n, strict)
               : entry(own, matrix, at.row, at.column, m, n, cond, product_count > 0 ? product[i % product_count] : 0);
  }
}

// Kahan's triangle in blocks of 64: every pivot looks harmless, yet each block is nearly singular.
__global__ void fill_kahan(double* r, int m, int n) {
  for (int64_t i = grid_thread(); i < int64_t{m} * n; i += grid_threads()) {
    const Entry at = locate(i, m, n);
    const bool above = at.row < at.column && at.row / 64 == at.column / 64;
    r[i] = at.row == at.column || above ? pow(0.8, at.row % 64) * (above ? -0.6 : 1) : 0;
  }
}

// A power iteration of the SOAP optimizer multiplies U L U' by a guess at U. This is all of that but the first U: the
// eigenvalues L, from 1 to 1e-6, times a matrix near the identity.
__global__ void fill_soap(double* values, int m, int n, const uint64_t* seed) {
  const int64_t count = int64_t{m} * n;
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Entry at = locate(i, m, n);
    values[i] =
        pow(1e-6, at.row / max(m - 1.0, 1.0)) * ((at.row == at.column) + 0.01 * Random{~*seed}[count + i].normal());
  }
}

struct Draw {
  Family family;
  double cond;
  Buffer<const uint64_t> seed;
  bool strict = true;
};

inline void plan_inputs(Plan& plan, Buffer<float> a, int batch, int m, int n, const Draw& draw) {
  const int k = min(m, n);
  const int64_t size = static_cast<int64_t>(m) * n, count = batch * size;
  const bool rotated = draw.family == Family::kahan || draw.family == Family::soap;  // by one random orthogonal matrix
  const int64_t product_count = draw.family == Family::gram ? count : rotated ? size : 0;
  const auto product = plan.scratch<double>(product_count);

  if (draw.family == Family::gram) {
    const int rank = max(1, k / 8);
    const int64_t factor_size = static_cast<int64_t>(max(m, n)) * rank;
    const auto factor = plan.scratch<double>(batch * factor_size);
    const Matrix g(factor, rank, factor_size);
    plan.launch(kernel("fill_normal"), elementwise(plan, count), factor, 0, batch * factor_size, draw.seed);
    plan.gemm({m, n, rank, batch, g, g.transposed(), {product, n, size}, 1, 0, Compute::f64});
  } else if (rotated) {
    const auto work = plan.scratch<double>(size), q = plan.scratch<double>(size);
    RandomQ(plan, 1, m, k).draw(work, q, 0, 1, draw.seed);
    if (draw.family == Family::kahan) {
      plan.launch(kernel("fill_kahan"), elementwise(plan, size), work, k, n);
    } else {
      plan.launch(kernel("fill_soap"), elementwise(plan, size), work, k, n, draw.seed);
    }
    plan.gemm({m, n, k, 1, {q, k}, {work, n}, {product, n}, 1, 0, Compute::f64});
  }
  plan.launch(kernel("fill_input"), elementwise(plan, count), a, count, m, n, draw.family, draw.cond, draw.strict,
              draw.seed, product, product_count);
}
