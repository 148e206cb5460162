// The guards, and the reason for each. Here P's columns count as having norm 1, and errors are in units of eps.
//
// A column c takes the dots d = Y'c and the weights w = M'd, and moves by Y w, where |Y w|^2 = 2 d.w. V and T would do
// the same, and are tame whatever P is. Y and M are ready sooner, but amplify roundings. An operand's rounding to 22
// bits and its product's cut sums give a term an error of about half its size, and Y's columns have a norm of about
// sqrt(2). So with s(j) the sum of the squares in row j of M, the square of the error is about E / 2, where
//
//   E = the sum over j of s(j) d(j)^2 + w(j)^2.
//
// The tier allows a column 3 times its movement, and the panels' movements add up in squares, as their errors do. So a
// panel keeps to its share if E <= 18 |Y w|^2, and leaves the tier's constant term, 10 or more, for all else.
//
// If s(j) |P'P| <= 18 for all j, the panel is safe: d is R' times the move of c's top rows, so the first part of E is
// within that limit for any c, and the second, which goes as M and not as its square, is at most of that size. Else the
// panel is in doubt, and each holder measures E for its own columns.
#pragma once

#include <hone/approximate.cuh>

#include "ring/elimination.cuh"

namespace ring {

constexpr float kMostAmplification = 18;

// E may have this many |c|^2 more, so that a column that hardly moves does not refuse a panel. That is an error of 1.4.
constexpr float kSpareError = 4;

// Y and M are never used beyond these four limits.
// - With s(j) <= 128, M is under 11.4, and |w(j)| <= sqrt(2 M[j][j]) |c| is under 4.8 |c|.
// - Then kMScale M and kWeightScale w fit FP16, if no column of P has shrunk from a norm of 2^13 to under 2^10.
// - E does not see the errors of dots that cancel. They go as |Y|, which is at most twice the root of |P'P|.
// - E takes errors to be independent. As tau nears 2, one term dominates each sum, and the tensor cores cut all the
//   others towards zero, alike. Y and M were measured at 1.1 of the bound there, and V and T, being triangular, at 0.7.
constexpr float kMostOfM = 128, kLeastSquares = 0x1p20f, kMostOfGram = 6;
constexpr double kMostTau = 1.7;

// V and tau come from P'P only within these two limits, and else from plain.cuh.
// - V = Y inverse(U) loses orthogonality as 2^-53 times the squares in a column of inverse(U). With this limit on its
//   entries, that is at most 0.12.
// - A column that is zero under its pivot is to get tau = 0. From P'P it would get 2, give or take that same 0.12.
constexpr float kMostGrowth = 2000;
constexpr double kMostSoundTau = 2 - 0x1p-23;

// P'P as it was before the elimination, in the high words, which take no conversion.
struct KeptGram {
  int words[4][4];

  __forceinline__ KeptGram(HalfSquare& x) {
#pragma unroll
    for (int i = 0; i < 16; ++i) words[i / 4][i % 4] = __double2hiint(x.at(i / 4, i % 4)), settle(words[i / 4][i % 4]);
  }

  // This half's squares off the diagonal, with the mirror image of those under it. A lane gives its spot's squares.
  __forceinline__ float measure(Seat seat, float squares) const {
    const float inverse = quick_inverse(squares);
    float of_rows[4], sum = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) of_rows[i] = __shfl_sync(kFullWarp, inverse, seat.row_spot(i)) * (i < 2 ? 1 : 2);
#pragma unroll
    for (int slice = 0; slice < 4; ++slice) {
      float in_column = 0;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const auto entry = static_cast<float>(__hiloint2double(words[slice][i], 0));
        in_column = fmaf(entry * of_rows[i], entry, in_column);
      }
      sum = fmaf(in_column, __shfl_sync(kFullWarp, inverse, 16 * seat.half() + first_spot(slice) + 2 * seat.t()), sum);
    }
    return fabsf(warp_reduce(sum) - kWidth / 2);
  }
};

// This half's squares in the row of M at row_spot(t), with the scales of its columns taken out.
__forceinline__ float measure_m(Seat seat, const float (&m)[4][4], const Tables& tables) {
  float sums[4] = {};
#pragma unroll
  for (int slice = 0; slice < 4; ++slice) {
    const float squares = tables.squares[16 * seat.half() + first_spot(slice) + 2 * seat.t()];
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[i] = fmaf(m[slice][i] * squares, m[slice][i], sums[i]);
  }
#pragma unroll
  for (float& sum : sums) sum = warp_reduce<4>(sum);
  return pick(seat.t(), sums[0], sums[1], sums[2], sums[3]) * (1 / (kMScale * kMScale));
}

// Whether a column's tau, which is its pivot in U over that in R, is above a limit.
__forceinline__ bool has_tau_over(double limit, const Tables& tables, int column) {
  const Four& scales = tables.scales[column >> 2];
  const double before = column & 3 ? scales[(column & 3) - 1] : 1;
  return fabs(scales[column & 3]) > limit * before * before * pivot_of_r(tables, column);
}

enum class Verdict { safe, in_doubt, unusable };  // of Y and M

// Of the dots, and of their product with M, as a holder has them.
constexpr float kDotUnit = 1 / kDotScale, kWeightUnit = 1 / (kDotScale * kMScale);

// By a whole warp, with a spot in each lane. It also gives that spot's gauges for the holders. NaN makes it unusable.
__forceinline__ Verdict weigh(const Measures& measures, Vector<float, 2>& gauges) {
  const float of_row = measures.of_m[0] + measures.of_m[1], of_m = of_row * measures.squares;
  const float off_diagonal = measures.of_gram + __shfl_xor_sync(kFullWarp, measures.of_gram, 1);
  const float of_gram = 1 + quick_root(off_diagonal);  // at least the 2-norm of P'P
  const bool is_usable = (of_m <= kMostOfM) & (of_gram <= kMostOfGram) & (measures.squares >= kLeastSquares);
  const bool usable = __all_sync(kFullWarp, is_usable);
  const bool safe = __all_sync(kFullWarp, is_usable & (of_m * of_gram <= kMostAmplification));
  gauges = {usable ? of_row * (kDotUnit * kDotUnit) : NAN, measures.squares * (kWeightUnit * kWeightUnit)};
  return safe ? Verdict::safe : usable ? Verdict::in_doubt : Verdict::unusable;
}

// By a holder's warp: whether E is within its limit for its columns, on the sides from `first_side` on.
__forceinline__ bool accepts(Seat seat, const Sums& dots, const Sums& weights, const Vector<float, 2>* gauges,
                             int first_side) {
  float excess[2] = {};
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const Vector<float, 2> gauge = gauges[i / 4 * 8 + 2 * seat.t() + i % 2];
    const float d = dots[i], w = weights[i];
    excess[i / 2 % 2] += d * (gauge[0] * d - 2 * kMostAmplification * kDotUnit * kWeightUnit * w) + gauge[1] * w * w;
  }
  constexpr float kLimit = kSpareError * (1 << 2 * kNormExponent);
  const bool first = warp_reduce<4>(excess[0]) <= kLimit, second = warp_reduce<4>(excess[1]) <= kLimit;
  return __all_sync(kFullWarp, (first | (first_side > 0)) & second);
}

}  // namespace ring
