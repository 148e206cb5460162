// Scales T, nudges it, and lays it out for the recurrences of values.cuh and vectors.cuh.
//
// T's largest row sum is taken into [1, 2), so its norm is at least 1 / sqrt(3). Links are raised to kLeastLink, so
// that T is one block whose recurrences can divide by them. The diagonal is tilted by up to kTilt, which parts the
// eigenvalues of equal blocks. Together these move T by less than 0.7 eps of its norm.
#pragma once

#include <hone/math.cuh>

#include "small/work.cuh"

namespace small {

constexpr float kLeastLink = 0x1p-26f;
constexpr float kTilt = 0x1p-26f;
constexpr double kFarDiagonal = 1024;  // of the rows that pad T: their eigenvalues are out of the way

struct Tridiagonal {
  Band band;       // scaled, but not nudged
  double unscale;  // from its eigenvalues to the input's; NaN if the input is not finite
  bool is_diagonal;
};

inline double raised(float link) { return copysignf(fmaxf(fabsf(link), kLeastLink), link); }

// For a row that is linked by `behind` to the row that a walk comes from, and by `ahead` to the next, if there is one.
inline WalkRow walk_row(double behind, double diagonal, double ahead) {
  const double slope = ahead == 0 ? 0 : reciprocal(ahead);
  return {slope, -diagonal * slope, behind * slope};
}

template <int kN>
__forceinline__ Tridiagonal tabulate(Work<kN>& work, Band band, float unscale, int n) {
  const int i = member<kN>();
  if (isnan(unscale)) band = {};
  const float next = from_next<kN>(band.link), next_link = i + 1 < n ? next : 0;
  const float row_sum = team_largest<kN>(fabsf(band.link) + fabsf(band.diagonal) + fabsf(next_link));
  const PowerOfTwo power = normalizer(row_sum);
  band = {band.diagonal * power.scale, band.link * power.scale};

  const float tilt = (2 * i + 1 - n) * (kTilt / kN);
  const double diagonal = i < n ? double{band.diagonal} + tilt : kFarDiagonal;
  const double above = i > 0 && i < n ? raised(band.link) : 0, below = i + 1 < n ? raised(next_link * power.scale) : 0;
  work.minor_rows[i] = {diagonal, above * above};
  work.walk_rows[0][i] = walk_row(above, diagonal, below);
  work.walk_rows[1][i < n ? n - 1 - i : i] = walk_row(below, diagonal, above);
  work.links[i + 1] = below;
  if (i == 0) work.links[0] = 0, work.radius = row_sum * power.scale + 0x1p-20f;
  return {band, double{unscale} * power.unscale, team_all<kN>(fabsf(band.link) <= kLeastLink)};
}

// A recurrence grows or shrinks by less than 2^29 in a row, so FP64 has the range for 32 rows. Longer ones rescale.
template <int kN>
constexpr bool kRescales = kN > 32;

inline int size_bits(double x) { return __double2hiint(x) & 0x7fffffff; }

inline int exponent_of(double x) { return (size_bits(x) >> 20) - 1023; }

// 2^exponent, or the nearest normal number.
inline double two_to(int exponent) { return __hiloint2double(min(max(exponent + 1023, 1), 2046) << 20, 0); }

}  // namespace small
