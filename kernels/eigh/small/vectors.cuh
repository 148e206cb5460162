// T's eigenvectors, one for each thread, in FP64.
//
// Two walks solve (T - x) z = 0 row by row, one from the top and one from the bottom. Each is accurate for as long as
// the eigenvector grows, and their product is proportional to the diagonal of the inverse of T - x. They are joined
// where that is largest, at the twist. Every other row's equation then holds up to FP64's rounding errors.
// The walks are made twice, first for their sizes and then for their values, so that no FP64 entry is stored.
#pragma once

#include "small/values.cuh"

namespace small {

// A level is a logarithm in quarters of a bit, read from a number's leading bits.
constexpr int kLevelBits = 2;

// Its true terms are `terms` times 2^exponent.
struct Walk {
  Terms terms;
  int exponent;

  __forceinline__ void advance(const WalkRow& row, double x) {
    terms.push(fma(fma(row.slope, x, row.offset), terms.now, -row.drag * terms.last));
  }

  __forceinline__ void rescale() {
    const int excess = terms.exponent();
    terms.scale(two_to(-excess)), exponent += excess;
  }

  __forceinline__ int level() const {
    return (size_bits(terms.now) >> (20 - kLevelBits)) + (exponent - 1023) * (1 << kLevelBits);
  }
};

// Side 0 walks down and side 1 up. This takes a side's step to its row, and a row to its step.
inline int mirrored(int side, int i, int n) { return side == 0 ? i : n - 1 - i; }

// Walks both sides from end to end, and calls visit(side, step, walk) before each step. There may be more than n.
template <int kN, typename Visit>
__forceinline__ void walk_both_sides(const Work<kN>& work, Walk (&walks)[2], double x, int n, Visit visit) {
#pragma unroll 1
  for (int first = 0; first < n; first += kChunk<kN>) {
    WalkRow rows[kChunk<kN>][2];  // read ahead, as no load can pass the stores of a visit
#pragma unroll
    for (int i = 0; i < kChunk<kN>; ++i) {
      rows[i][0] = work.walk_rows[0][first + i], rows[i][1] = work.walk_rows[1][first + i];
    }
#pragma unroll
    for (int i = 0; i < kChunk<kN>; ++i) {
#pragma unroll
      for (int side = 0; side < 2; ++side) {
        visit(side, first + i, walks[side]);
        walks[side].advance(rows[i][side], x);
      }
    }
    if constexpr (kRescales<kN>) walks[0].rescale(), walks[1].rescale();
  }
}

// Leaves the levels of both walks in the thread's column, and returns the row in which their sum is largest.
template <int kN>
__forceinline__ int find_twist(Work<kN>& work, double x, int n) {
  Walk walks[2] = {{{0, 1}, 0}, {{0, 1}, 0}};
  walk_both_sides(work, walks, x, n, [&](int side, int step, const Walk& walk) {
    if (side == 0 || step < n) work.z[mirrored(side, step, n)][member<kN>()].levels[side] = walk.level();
  });

  constexpr int kRows = 256;  // a key has the row in its last bits
  int best = INT_MIN;
#pragma unroll 1
  for (int first = 0; first < n; first += kChunk<kN>) {
#pragma unroll
    for (int i = 0; i < kChunk<kN>; ++i) {
      const Cell cell = work.z[first + i][member<kN>()];
      const int key = (cell.levels[0] + cell.levels[1]) * kRows + first + i;
      best = max(best, first + i < n ? key : INT_MIN);
    }
  }
  return best & (kRows - 1);
}

// One side of an eigenvector: the sum of its squares before the twist, and its entries before and at the twist.
struct Side {
  double squares;
  Terms end;
};

// Writes the entries on both sides of the twist to the thread's column, each side scaled to be near 1 at the twist.
template <int kN>
__forceinline__ void record_entries(Work<kN>& work, double x, int twist, int n, Side (&sides)[2]) {
  Walk walks[2];
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    const int exponent = -(work.z[twist][member<kN>()].levels[side] >> kLevelBits);
    walks[side] = kRescales<kN> ? Walk{{0, 1}, exponent} : Walk{{0, two_to(exponent)}, 0};
    sides[side] = {};
  }
  walk_both_sides(work, walks, x, n, [&](int side, int step, const Walk& walk) {
    const int steps = mirrored(side, twist, n);
    Terms entries = walk.terms;
    if constexpr (kRescales<kN>) entries.scale(two_to(walk.exponent));
    const float rounded = entries.now;
    if (step < steps) work.z[mirrored(side, step, n)][member<kN>()].value = rounded;
    sides[side].squares = step < steps ? fma(entries.now, entries.now, sides[side].squares) : sides[side].squares;
    if (step == steps) sides[side].end = entries;
  });
}

// Scales the thread's column by factors[0] above the twist and by factors[1] under it, and clears the rows that pad it.
template <int kN>
__forceinline__ void scale_sides(Work<kN>& work, const float (&factors)[2], int twist, int n) {
#pragma unroll 1
  for (int first = 0; first < n; first += kChunk<kN>) {
    float entries[kChunk<kN>];
#pragma unroll
    for (int i = 0; i < kChunk<kN>; ++i) entries[i] = work.z[first + i][member<kN>()].value;
#pragma unroll
    for (int i = 0; i < kChunk<kN>; ++i) {
      const float scaled = entries[i] * (first + i < twist ? factors[0] : factors[1]);
      work.z[first + i][member<kN>()].value = first + i < n ? scaled : 0;
    }
  }
}

// Makes the thread's column of work.z a unit vector z, with zeros up to the end of its last chunk. Returns the size of
// (T - x) z in the twist's row, before z is rounded to FP32, or NaN if the walks have failed.
template <int kN>
__forceinline__ float find_vector(Work<kN>& work, double x, int n) {
  const int twist = find_twist(work, x, n);
  Side sides[2];
  record_entries(work, x, twist, n, sides);

  double joins[2], squares = 1, residual = work.minor_rows[twist].diagonal - x;
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    joins[side] = reciprocal(sides[side].end.now);
    squares = fma(sides[side].squares * joins[side], joins[side], squares);
    residual = fma(sides[side].end.last * joins[side], work.links[twist + side], residual);
  }
  const double unit = reciprocal_root(squares);
  const float factors[2] = {static_cast<float>(joins[0] * unit), static_cast<float>(joins[1] * unit)};
  scale_sides(work, factors, twist, n);
  work.z[twist][member<kN>()].value = unit;

  // Within these limits, no entry or factor that matters has left FP32's range.
  const auto near_one = [](double join) { return abs(exponent_of(join)) <= 4; };
  const bool in_range = squares < 0x1p20 && near_one(joins[0]) && near_one(joins[1]);
  return in_range ? fabsf(static_cast<float>(residual * unit)) : NAN;
}

}  // namespace small
