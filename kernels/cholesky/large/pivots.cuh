// A block of 16 x 16 on the diagonal: one warp factors and inverts it in FP64.
#pragma once

#include "large/matrix_io.cuh"

namespace large {

// Lanes 0 to 15 have the rows of the block. The others have those of the identity, which the same steps turn into the
// columns of the inverse.
struct PivotBlock {
  double row[kPanel];
  double root;  // the inverse root of pivot lane() % 16

  // Takes the first block of the sums.
  __forceinline__ PivotBlock(const Sums& sums, Square& square) {
#pragma unroll
    for (int i = 0; i < 8; i += 2) {
      if (i == 4) continue;  // above the diagonal
      store(&square[lane() / 4 + i % 4 * 4][lane() % 4 * 2 + i / 4 * 8], Vector<double, 2>{sums[i], sums[i + 1]});
    }
    __syncwarp();
#pragma unroll
    for (int j = 0; j < kPanel; j += 2) {
      Vector<double, 2> pair = {lane() == kPanel + j ? 1.0 : 0.0, lane() == kPanel + j + 1 ? 1.0 : 0.0};
      if (lane() < kPanel && lane() >= j) pair = load<2>(&square[lane()][j]);
      row[j] = pair[0], row[j + 1] = pair[1];
    }
  }

  // Every lane works out the next pivot for itself, so that the reciprocal need not wait for the exchange of a column.
  __forceinline__ void eliminate(Square& columns, Square& inverse) {
    const int own = lane() % kPanel;
    Square& out = lane() < kPanel ? columns : inverse;
    double pivot = columns[0][0], own_pivot = pivot;
    __syncwarp();
    out[0][own] = row[0];
#pragma unroll
    for (int j = 0; j + 1 < kPanel; ++j) {
      const double inverse_pivot = reciprocal(pivot), next = __shfl_sync(kFullWarp, row[j + 1], j + 1);
      __syncwarp();
      double column[kPanel];
#pragma unroll
      for (int k = (j + 1) / 2 * 2; k < kPanel; k += 2) {
        const auto pair = load<2>(&columns[j][k]);
        column[k] = pair[0], column[k + 1] = pair[1];
      }
      pivot = fma(-column[j + 1] * column[j + 1], inverse_pivot, next);
      const double multiplier = row[j] * inverse_pivot;
      out[j + 1][own] = row[j + 1] = fma(-multiplier, column[j + 1], row[j + 1]);
#pragma unroll
      for (int k = j + 2; k < kPanel; ++k) row[k] = fma(-multiplier, column[k], row[k]);
      if (own == j + 1) own_pivot = pivot;
    }
    root = reciprocal_root(own_pivot);
    if (lane() < kPanel) inverse[own][kPanel] = root;
  }

  // Writes the block of L that starts at entry `first` of the diagonal, and reports its first bad pivot.
  __forceinline__ void write(const Work& work, int matrix, int first) const {
    const bool has_row = lane() < kPanel && first + lane() < work.n;
    const float unscale = normalizer(work.scales_of(matrix, 0)[first + lane() % kPanel]).scale;
    bool bad = false;
#pragma unroll
    for (int j = 0; j < kPanel; j += 4) {
      Vector<float, 4> entries;
#pragma unroll
      for (int k = j; k < j + 4; ++k) {
        const float entry = static_cast<float>(row[k] * __shfl_sync(kFullWarp, root, k)) * unscale;
        bad |= k == lane() && !(entry > 0 && entry < INFINITY);
        entries[k - j] = k <= lane() ? make_finite(entry) : 0;
      }
      if (!has_row) continue;
      store(work.l + work.offset(matrix, first + lane()) + first + j, entries, work.n - first - j, work.n % 4 == 0);
    }
    const unsigned failures = __ballot_sync(kFullWarp, bad && has_row);
    if (failures == 0 || lane() != 0) return;
    const int number = first + __ffs(failures);
    if (atomicCAS(work.info + matrix, 0, number) != 0) atomicMin(work.info + matrix, number);
  }
};

}  // namespace large
