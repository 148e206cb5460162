// One step of an elimination: four columns, by substitution, which is backward stable.
//
// Every thread factors the 4 x 4 corner for itself, so that the chain of pivots stays in registers, and takes one row
// along. Between steps, tensor cores update what is left. They hold its negative, so that products are added.
#pragma once

#include <hone/math.cuh>
#include <hone/memory.cuh>

namespace tall {

constexpr int kStep = 4;

using Quad = Vector<double, kStep>;

struct Corner {
  double pivots[kStep][kStep];
  Quad own;

  // Both are negatives.
  __forceinline__ Corner(const Quad* corner, const Quad& own_row) {
#pragma unroll
    for (int i = 0; i < kStep; ++i) {
      own[i] = -own_row[i];
#pragma unroll
      for (int j = 0; j < kStep; ++j) pivots[i][j] = -corner[i][j];
    }
  }

  // The own row is zero after the column `last`. Only the corner's lower triangle is used. A pivot that is not
  // positive spreads values that are not finite.
  __forceinline__ void factor_cholesky(int last) {
#pragma unroll
    for (int k = 0; k < kStep; ++k) {
      const double scale = reciprocal_root(pivots[k][k]);
      own[k] = k > last ? 0 : own[k] * scale;
#pragma unroll
      for (int i = k + 1; i < kStep; ++i) {
        pivots[i][k] *= scale;
        own[i] -= own[k] * pivots[i][k];
#pragma unroll
        for (int j = k + 1; j <= i; ++j) pivots[i][j] -= pivots[i][k] * pivots[j][k];
      }
    }
  }

  // Eliminates the top of X - S L', choosing each sign so that the pivot grows, and returns a bit for each negative
  // sign. If `is_column`, the own line is a column of the pivots' rows, and `own_cholesky` is the row of L for it.
  __forceinline__ unsigned factor_with_signs(const double* cholesky, int pitch, const Quad& own_cholesky,
                                             bool is_column) {
    unsigned flipped = 0;
#pragma unroll
    for (int k = 0; k < kStep; ++k) {
      const double minus_sign = copysign(1.0, pivots[k][k]);
      flipped |= (__double2hiint(minus_sign) > 0) << k;
#pragma unroll
      for (int j = k; j < kStep; ++j) pivots[k][j] += minus_sign * cholesky[j * pitch + k];
      const double inverse = reciprocal(pivots[k][k]);
      own[k] = is_column ? own[k] + minus_sign * own_cholesky[k] : own[k] * inverse;
#pragma unroll
      for (int i = k + 1; i < kStep; ++i) {
        const double multiplier = pivots[i][k] * inverse;
        own[i] -= own[k] * (is_column ? multiplier : pivots[k][i]);
#pragma unroll
        for (int j = k + 1; j < kStep; ++j) pivots[i][j] -= multiplier * pivots[k][j];
      }
    }
    return flipped;
  }
};

}  // namespace tall
