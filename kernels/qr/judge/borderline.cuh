// The family `borderline`, for kernels that choose cheaper arithmetic where a column looks small or harmless. Such a
// kernel errs most just on the cheap side of its choice, and on matrices whose rounding errors are alike and so add up.
// Each matrix has a structure of that kind, and weights for its columns that may fall anywhere near such a choice.
#pragma once

#include "judge/fraction.cuh"

// clang-format off
enum class Structure {
  normal, positive, shifted, signs, walsh, cosines, hessenberg, upper, band, heavy, sparse, rows, cycle, companion,
  spreading, cancelling, arrow, repeated, nearidentity,
  // Any QR in FP32 rounds many of these reflectors alike. The strict tier's fixed bounds do not allow for that.
  toeplitz, lower, difference, count
};
// clang-format on

// Each reflector meets the last column in the last three rows, and at right angles, so its weight is all rounding
// error.
inline float cancelling_entry(int row, int column, int n) {
  constexpr float kBasis[3][3] = {{2, -1, 2}, {2, 2, -1}, {-1, 2, 2}};
  if (column >= 2 && column < n - 1) return row == column - 2;
  return row < n - 3 ? 0 : kBasis[min(column, 2)][row - (n - 3)] / 3;
}

// `shape` is from 0 to 1, and the same for a whole matrix.
inline float structured_entry(Structure structure, float shape, Random matrix, int row, int column, int m, int n) {
  const Random own = matrix[row][column];
  const float noise = own.normal();
  const float constant = 1 + shape;  // rounds in the same way wherever it stands
  const int below = row - column;
  switch (structure) {
    case Structure::positive:
      return fraction(own);
    case Structure::shifted:
      return constant + exp10f(-3 * shape) * noise;
    case Structure::signs:
      return copysignf(constant, noise);
    case Structure::walsh:
      return __popc(row & column) % 2 ? -constant : constant;
    case Structure::cosines:
      return cospif((int64_t{2} * row + 1) * column % (int64_t{4} * m) / (2.0f * m));
    case Structure::toeplitz:
      return exp2f(-abs(below) * exp10f(-3 * shape));
    case Structure::hessenberg:
      return below <= 1 ? noise : 0;
    case Structure::lower:
      return below >= 0 ? constant : 0;
    case Structure::upper:
      return below <= 0 ? noise : exp10f(-4 * shape) * noise;
    case Structure::band:
      return abs(below) <= 1 + shape * 32 ? noise : 0;
    case Structure::difference:
      return below == 0 ? 2 * constant : abs(below) == 1 ? -constant : 0;
    case Structure::heavy:
      return noise / fmaxf(fabsf(own[0].normal()), 1e-6f);
    case Structure::sparse:
      return own[0].below(m) < 1 + shape * 8 ? noise : 0;
    case Structure::rows:
      return noise * exp10f(-6 * shape * row / m);
    case Structure::cycle:
      return row == (column + 1 + static_cast<int>(shape * shape * m)) % m ? constant : 0;
    case Structure::companion:
      return row > 0 ? below == 1 : column == n - 1 ? 1 : exp10f(-3 * shape) * noise;
    case Structure::spreading:  // small dense columns spread the last one's single entry over all rows
      return column < n - 1 ? noise / n : row == 0;
    case Structure::cancelling:
      return min(m, n) < 3 || column >= m ? noise : row >= n ? 0 : cancelling_entry(row, column, min(m, n));
    case Structure::arrow:
      return below == 0 ? constant : row == m - 1 || column == n - 1 ? 1 : 0;
    case Structure::repeated:  // each column is close to the one on its left, or to one further away
      return matrix[row][column % (1 + static_cast<int>(shape * shape * n))].normal() + 1e-3f * own[0].normal();
    case Structure::nearidentity:
      return (below == 0) + exp10f(-4 * shape) * noise;
    default:
      return noise;
  }
}

// `strength` is from 0 to 1, and the same for a whole matrix.
inline float column_weight(int profile, float strength, int column, int n) {
  switch (profile) {
    case 0:
      return exp10f(-4 * strength * column / n);
    case 1:
      return column == 0 ? exp2f(11 * strength) : 1;
    case 2:
      return column <= n / 8 ? exp2f(8 * strength) : 1;
    default:
      return column == n / 2 ? exp2f(11 * strength) : 1;
  }
}

// In a batch that has room for all the structures they take turns, so a matrix's index tells which it has.
inline float borderline_entry(Random matrix, int64_t index, int64_t batch, int row, int column, int m, int n,
                              bool strict) {
  const Random draws = matrix[m + 2];
  const int count = static_cast<int>(strict ? Structure::toeplitz : Structure::count);
  const auto structure = static_cast<Structure>(batch >= count ? index % count : draws[0].below(count));
  return structured_entry(structure, fraction(draws[1]), matrix, row, column, m, n) *
         column_weight(draws[2].below(4), fraction(draws[3]), column, n);
}
