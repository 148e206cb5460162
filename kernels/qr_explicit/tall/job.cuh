// The numerical side of a pass: what it factors, its shift and its noise, and how it judges its own accuracy.
#pragma once

#include "tall/layout.cuh"

namespace tall {

constexpr int kMostShares = 4;  // of the Gram matrix, that are added up where it is factored

// A column of zeros is taken to have this squared norm. It gets noise like any other, and rounds to zero in R.
constexpr double kLeastSquaredNorm = 0x1p-400;

// One pass over a batch, or over one matrix of it.
struct Job {
  const float *a, *x;  // the input, and the matrix that this pass factors
  const double* gram;
  double *tables, *noise;
  float* rt;
  Record* record;
  int batch, m, n, shares;
  double rounding;  // a bound on the error in an entry of L L', for columns of norm 1
  int pass;
  int triangle = 0;

  int tiles() const { return tiles_across(n); }
  int side() const { return tiles() * kSide; }
  int64_t share_stride() const { return int64_t{batch} * side() * side(); }

  // For a whole warp.
  __forceinline__ Job of_matrix(int64_t matrix) const {
    Job job = *this;
    job.a += matrix * m * n, job.x += matrix * m * n, job.rt += matrix * n * n;
    job.gram += matrix * side() * side(), job.tables += matrix * tables_size(tiles()), job.noise += matrix * side();
    job.record += matrix, job.triangle = job.record->triangular_columns();
    return job;
  }

  // Whether a row or a column belongs to the matrix that is factored. The others are those of the identity.
  bool is_live(int i) const { return i >= triangle && i < n; }

  // It always loads, so that many loads can be under way at once.
  float top_entry(int row, int column) const {
    return x[min(row, n - 1) * n + min(column, n - 1)] * static_cast<float>(is_live(row) & is_live(column));
  }

  double squared_norm(int column) const {
    double sum = 0;
#pragma unroll
    for (int share = 0; share < kMostShares; ++share) {
      sum += share < shares ? gram[share * share_stride() + column * (side() + 1)] : 0;
    }
    return sum;
  }

  // What stands on the Gram matrix's diagonal. No eigenvalue is off by more than the rounding of n entries, so the
  // shift keeps all pivots positive.
  double diagonal(int column, double squared_norm) const {
    if (!is_live(column)) return 1;
    return pass == kShifted ? squared_norm * (1 + n * rounding) + kLeastSquaredNorm : squared_norm;
  }

  // Noise of this amplitude has 0.58 eps times the column's norm.
  void choose_noise(int column, double squared_norm) const {
    noise[column] = is_live(column) ? 0x1p-23 * sqrt((squared_norm + kLeastSquaredNorm) / m) : 0;
  }

  // Q'Q - I is W' (the rounding) W. With W's rows scaled by the columns' norms, the sum of its squares times an entry's
  // rounding estimates that, and may come to FP32's eps. Each lane of a warp brings some of those squares. In the
  // first lane it returns whether the matrix is hard by now.
  bool add_strain(double squares) const {
    const double share = warp_reduce(squares) * rounding * 0x1p23;
    const int strain = share < 1 ? static_cast<int>(share * kMostStrain) + 1 : kMostStrain;  // NaN is the most
    return threadIdx.x % 32 == 0 && atomicAdd(&record->strain, strain) + strain >= kMostStrain;
  }

  // `entry` is that of L' at this place, and counts only on and above the diagonal.
  void write_r(int row, int column, float entry, bool is_flipped) const {
    if (row >= n || column >= n) return;
    rt[column * n + row] = row > column ? 0 : row < triangle ? a[row * n + column] : is_flipped ? -entry : entry;
  }
};

}  // namespace tall
