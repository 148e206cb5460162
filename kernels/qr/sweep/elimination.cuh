// The serial core of a panel P with top square B: the Cholesky factor R of P'P, and L U = B + S R. S holds the signs of
// B's pivots, which makes each pivot of U at least as large as that of R.
//
// One warp makes R. A stage behind it, a second factors the upper left quarter of B, while a third applies that to the
// other quarters, and then factors the last one. Corners are eliminated with no division until their end.
#pragma once

#include <hone/math.cuh>

#include "sweep/stages.cuh"

// Every lane of a solver has the whole corner of a stage.
using Corner = Vector<double, kStage>[kStage];

// `own` is this lane's sum in the block that has the corner.
__forceinline__ void share_corner(const StageLane& me, Square square, int odd, double own, Corner& corner) {
  auto& place = me.scratch.corners[square][odd];
  place[me.line][me.t] = own;
  __syncwarp();
#pragma unroll
  for (int i = 0; i < kStage; ++i) corner[i] = load<kStage>(place[kStage * odd + i]);
}

// Makes R. Only the blocks on and under the diagonal are kept up to date.
class GramSolver {
 public:
  __forceinline__ GramSolver(int panel) : me_{panel} {
    const double* own = held_shared(&me_.scratch.total(me_.line, me_.t));
    barrier_sync(kGramTotalled, 128 + 32);
#pragma unroll
    for (int i = 0; i < 16; ++i) corner_[i / kStage][i % kStage] = me_.scratch.total(i / kStage, i % kStage);
    const auto at = [&](int block, int column) { return own[GramScratch::place_in_total(8 * block, column)]; };
    upper_.fill(at);
    lower_.fill([&](int block, int column) { return at(2 + block, column); });
  }

  __forceinline__ void run() {
    for_each_stage(0, kHalfWidth, [&](int first, auto odd) { stage<true>(first, odd); });
    for_each_stage(kHalfWidth, kWidth, [&](int first, auto odd) { stage<false>(first, odd); });
  }

 private:
  template <bool kWithLower>
  __forceinline__ void stage(int first, int odd) {
    const double inverse = invert_corner();
    const Pair near = times_inverse(upper_.columns(odd), inverse, kOfR, odd);
    const Pair far = kWithLower ? times_inverse(lower_.columns(odd), inverse, kOfR, odd) : Pair{};
    const double r[4] = {near[0], near[1], far[0], far[1]};
    upper_.subtract(odd, near, r[odd]);
    me_.inverse(kOfR, first, odd) = inverse;
#pragma unroll
    for (int b = 0; b < (kWithLower ? 4 : 2); ++b) me_.entry(kOfR, first, odd, first + 8 * b) = r[b];
    me_.announce(kRowsOfR, first, odd);
    if (!odd) upper_.subtract(1, near, r[1]);
    share_corner(me_, kGram, 1 - odd, odd ? upper_.sums[1][2] : upper_.sums[0][1], corner_);
#pragma unroll
    for (int b = 0; b < 4; ++b) {
      if (kWithLower && b >= odd) lower_.subtract(b, far, r[b]);
    }
    if (odd) move_up<kWithLower>();
  }

  template <bool kWithLower>
  __forceinline__ void move_up() {
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      upper_.sums[0][e] = upper_.sums[1][2 + e];
      if constexpr (kWithLower) {
#pragma unroll
        for (int b = 0; b < 2; ++b) upper_.sums[b][2 + e] = lower_.sums[b + 1][e];
#pragma unroll
        for (int b = 0; b < 3; ++b) lower_.sums[b][e] = lower_.sums[b + 1][2 + e];
      }
    }
  }

  // Row t of the identity is eliminated along with the corner. All entries are `scale` times too large. A pivot that is
  // not positive, or a scale that underflows, gives NaN or infinity.
  __forceinline__ double invert_corner() {
    auto& c = corner_;
    double row[kStage], scale = 1, own_entry, own_scale;
#pragma unroll
    for (int j = 0; j < kStage; ++j) row[j] = j == me_.t;
#pragma unroll
    for (int j = 0; j < kStage; ++j) {
      scale *= c[j][j];
      if (j == 0 || j == me_.g / 2) own_entry = row[j], own_scale = scale;
#pragma unroll
      for (int i = j + 1; i < kStage; ++i) {
#pragma unroll
        for (int k = i; k < kStage; ++k) c[i][k] = fma(c[j][j], c[i][k], -(c[j][i] * c[j][k]));
        row[i] = fma(c[j][j], row[i], -(c[j][i] * row[j]));
      }
    }
    return own_entry * reciprocal_root(own_scale);
  }

  const StageLane me_;
  Slab<2> upper_;
  Slab<4> lower_;
  Corner corner_;
};

// Makes L and U for the quarter of B that starts at pivot `begin` on the diagonal.
class TopSolver {
 public:
  __forceinline__ TopSolver(int panel, int begin) : me_{panel}, begin_(begin) {
    quarter_.fill([&](int block, int column) { return of_top(begin + 8 * block, me_.line, begin + column + me_.t); });
  }

  __forceinline__ void run() {
    if (begin_ > 0) follow_first_quarter();
    fetch_r(begin_);
    share_corner(me_, kTop, 0, quarter_.sums[0][0], corner_);
    share_rows(0);
    __syncwarp();
    for_each_stage(begin_, begin_ + kHalfWidth, [&](int first, auto odd) { stage(first, odd); });
  }

 private:
  __forceinline__ double of_top(int first, int row, int column) const {
    return shared().panel.at(me_.panel * kWidth + first, row, column);
  }

  // Makes L under the first quarter and U on its right, and subtracts their product from the last quarter.
  __forceinline__ void follow_first_quarter() {
    Slab<2> under, right;  // the second is transposed
    under.fill([&](int block, int column) { return of_top(kHalfWidth + 8 * block, me_.line, column + me_.t); });
    right.fill([&](int block, int row) { return of_top(row & 8, row % 8 + me_.t, kHalfWidth + 8 * block + me_.line); });
    for_each_stage(0, kHalfWidth, [&](int first, auto odd) {
      me_.await(kFirstQuarter, first, odd);
      const int pivot = first + kStage * odd + me_.t;
      const double sign = copysign(1.0, me_.scratch.factors[kOfU][pivot][pivot]);
      Pair rows = right.columns(odd);
#pragma unroll
      for (int b = 0; b < 2; ++b) rows[b] = fma(sign, me_.entry(kOfR, first, odd, kHalfWidth + 8 * b), rows[b]);
      const Pair l = under.substitute(me_, kOfU, first, odd, under.columns(odd));
      const Pair u = right.substitute(me_, kOfL, first, odd, rows);
#pragma unroll
      for (int b = 0; b < 2; ++b) {
        quarter_.subtract(b, l, u[b]);
        me_.entry(kOfL, first, odd, kHalfWidth + 8 * b) = l[b], me_.entry(kOfU, first, odd, kHalfWidth + 8 * b) = u[b];
      }
      me_.announce(kRowsOfAll, first, odd);
    });
  }

  // What the next stage needs is sent for while this one's products are under way.
  __forceinline__ void stage(int first, int odd) {
    double sign;
    const double inverse = invert_corner(me_.g % 2 == odd, sign);
    Pair rows;
#pragma unroll
    for (int b = 0; b < 2; ++b) {
      const double of_b = me_.scratch.rows[odd][kStage * odd + me_.t][8 * b + me_.g];
      rows[b] = fma(sign, me_.entry(kOfR, first, odd, first + 8 * b), of_b);
    }
    const Pair l = times_inverse(quarter_.columns(odd), inverse, kOfU, odd);
    const Pair u = times_inverse(rows, inverse, kOfL, odd);
    fetch_r(odd ? begin_ + 8 : first + kStage);  // to no purpose in the last stage
    if (!odd) quarter_.subtract(0, l, u[0]);
    quarter_.subtract(1, l, u[1]);

    me_.inverse(kOfU, first, odd) = inverse;
    me_.entry(kOfL, first, odd, first) = l[0], me_.entry(kOfU, first, odd, first) = u[0];
    if (first == begin_) me_.entry(kOfL, first, odd, first + 8) = l[1], me_.entry(kOfU, first, odd, first + 8) = u[1];
    if (odd) quarter_.sums[0][0] = quarter_.sums[1][2], quarter_.sums[0][1] = quarter_.sums[1][3];
    share_corner(me_, kTop, 1 - odd, quarter_.sums[0][1 - odd], corner_);
    share_rows(1 - odd);
    me_.announce(made_, first, odd);  // last, since the second solver then takes over the scratch
  }

  __forceinline__ void fetch_r(int pivot) {
    me_.await(kRowsOfR, pivot, 0);
    const double* const place = &me_.scratch.factors[kOfR][pivot][pivot];
#pragma unroll
    for (int j = 0; j < kStage; ++j) of_r_[j] = load<kStage>(place + j * kFactorStride);
  }

  // A stage's rows are needed transposed, so they go through shared memory.
  __forceinline__ void share_rows(int odd) {
#pragma unroll
    for (int b = 0; b < 2; ++b) {
      store<2>(&me_.scratch.rows[odd][me_.line][8 * b + 2 * me_.t], {quarter_.sums[b][0], quarter_.sums[b][1]});
    }
  }

  // Row t of the identity is eliminated along with the corner, or `for_l` its column t. All entries are `scale` times
  // too large. `sign` gets the sign of pivot t.
  __forceinline__ double invert_corner(bool for_l, double& sign) {
    Corner& c = corner_;
    double line[kStage], scale = 1, own_entry, own_scale, own_pivot;
    int sign_bit;
#pragma unroll
    for (int j = 0; j < kStage; ++j) line[j] = j == me_.t;
#pragma unroll
    for (int j = 0; j < kStage; ++j) {
      const double signed_scale = copysign(scale, c[j][j]);
      if (j == 0 || j == me_.t) sign_bit = __double2hiint(scale) ^ __double2hiint(c[j][j]);
#pragma unroll
      for (int k = j; k < kStage; ++k) c[j][k] = fma(signed_scale, of_r_[j][k], c[j][k]);
      if (j == 0 || j == me_.g / 2) own_entry = line[j], own_scale = scale, own_pivot = c[j][j];
      scale *= c[j][j];
#pragma unroll
      for (int i = j + 1; i < kStage; ++i) {
#pragma unroll
        for (int k = j + 1; k < kStage; ++k) c[i][k] = fma(c[j][j], c[i][k], -(c[i][j] * c[j][k]));
        line[i] = fma(c[j][j], line[i], -((for_l ? c[i][j] : c[j][i]) * line[j]));
      }
    }
    sign = copysign(1.0, __hiloint2double(sign_bit, 0));
    return own_entry * reciprocal(for_l ? own_scale : own_pivot);
  }

  const StageLane me_;
  const int begin_;
  const Progress made_ = begin_ == 0 ? kFirstQuarter : kRowsOfAll;
  Slab<2> quarter_;
  Corner corner_, of_r_;
};
