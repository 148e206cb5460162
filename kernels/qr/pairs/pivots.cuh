// The serial core of a panel P with top square B: the Cholesky factor R of P'P, and L U = B - S R. The method and the
// three warps' roles are those of strips/elimination.cuh, with less on the chain from one pivot to the next.
//
// Entries are handed over before they are divided by their pivot, so that the pivot is inverted while they travel. What
// is handed over stays where it is as a row of a factor, and the identity's large multiple is left for its readers.
#pragma once

#include "strips/elimination.cuh"

constexpr int kStage = 8;  // pivots, after which the lines are cut shorter

// What a line of the identity is taken times, so that what it held before vanishes in the rounding.
constexpr double kSwamp = kSwampOf<double>;

// The entries after the diagonal start at a multiple of 16 bytes in every row, and may be read beyond its end.
struct alignas(16) Squares {
  static constexpr int kStride = kWidth + 9;
  using Square = double[kWidth][kStride];

  double skew[1];
  Square gram;     // P'P, and then its rows as they were at their pivots
  Square r;        // R, and under the diagonal kSwamp times the transpose of its inverse
  Square u;        // B, and then U, and under the diagonal kSwamp times the inverse of L
  Square columns;  // row j, over U[j][j]: column j of -kSwamp inverse(U) before the diagonal, and of L after it
  double r_inverse[kWidth], u_inverse[kWidth];  // of the diagonals. S has the signs of U's, reversed
};

// 1 / x, or with kRoot 1 / sqrt(x), as hone/math.cuh has them, but in two parts with room for a barrier between.
template <bool kRoot>
class Inverse {
 public:
  __forceinline__ Inverse(double x = 1) : x_(x) {
#ifdef HONE_EMULATOR
    guess_ = 1 / (kRoot ? sqrt(x) : x);
#else
    if constexpr (kRoot) {
      asm volatile("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess_) : "d"(x));
    } else {
      asm volatile("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess_) : "d"(x));
    }
#endif
  }

  __forceinline__ double refined() const {
    const double error = fma(-x_, kRoot ? guess_ * guess_ : guess_, 1.0);
    return kRoot ? fma(guess_ * error, fma(error, 0.375, 0.5), guess_) : fma(guess_, fma(error, error, error), guess_);
  }

 private:
  double x_, guess_;
};

// x times the sign of y.
__forceinline__ double times_sign(double x, double y) {
  return __longlong_as_double(__double_as_longlong(x) ^ __double_as_longlong(y) & int64_t{1} << 63);
}

template <Role kRole>
class Eliminator {
 public:
  __forceinline__ Eliminator(Squares& f) : f_(f) {}

  // The warps for B run two barriers behind, since they need a row of R.
  __forceinline__ void run() {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      line_[i] = kOfGram ? f_.gram[i][lane()] : kOfRows ? f_.u[lane()][i] : f_.u[i][lane()];
    }
    if (!kOfGram) meet(), meet();
    hand_over(read_r(0));
#pragma unroll
    for (int first = 0; first < kWidth; first += kStage) {
#pragma unroll 1
      do {
        meet();
        const double* taken = &at(diagonal_, kOfGram ? f_.gram : kOfRows ? f_.u : f_.columns);
        Vector<double, 2> pairs[kWidth / 2];
#pragma unroll
        for (int i = 0; 2 * i + 1 < kWidth - first; ++i) pairs[i] = load<2>(taken + 1 + 2 * i);
        const double2 r = read_r(1);
        const double multiple = kOfRows ? own_ * reciprocal(*taken) : finish_pivot();
#pragma unroll
        for (int i = 0; i + 1 < kWidth - first; ++i) line_[i] = fma(-multiple, pairs[i / 2][i % 2], line_[i + 1]);
        advance();
        hand_over(r);
      } while (pivot_ < min(first + kStage, kWidth - 1));
    }
    if (!kOfRows) finish_pivot();
    if (kOfGram) meet(), meet();
  }

 private:
  static constexpr bool kOfGram = kRole == Role::columns_of_gram, kOfRows = kRole == Role::rows_of_top;
  static constexpr int kRowBytes = Squares::kStride * sizeof(double);

  static __forceinline__ void meet() { barrier_sync(1, kRoles * 32); }

  static __forceinline__ double& at(int bytes, Squares::Square& square) {
    return *reinterpret_cast<double*>(reinterpret_cast<char*>(square) + bytes);
  }

  // The places move on by themselves. Working them out from the pivot would lengthen the chain.
  __forceinline__ void advance() {
    ++pivot_, diagonal_ += kRowBytes + sizeof(double), own_place_ += kRowBytes;
#ifndef HONE_EMULATOR
    asm volatile("" : "+r"(diagonal_), "+r"(own_place_));
#endif
  }

  // The row of R for the pivot, or one `ahead`: on the diagonal, and in this lane's column.
  __forceinline__ double2 read_r(int ahead) const {
    if (kOfGram || kOfRows) return {};
    const double entry = at(own_place_ + ahead * kRowBytes, f_.r);
    return {at(diagonal_ + ahead * (kRowBytes + sizeof(double)), f_.r), lane() < pivot_ + ahead ? 0 : entry};
  }

  __forceinline__ void hand_over(double2 r) {
    entry_ = line_[0];
    if constexpr (!kOfRows) {
      const double pivot = __shfl_sync(kFullWarp, entry_, pivot_);
      inverse_ = kOfGram ? pivot : pivot + times_sign(r.x, pivot);
      if (!kOfGram) entry_ += times_sign(r.y, pivot);
    }
    at(own_place_, kOfGram ? f_.gram : kOfRows ? f_.columns : f_.u) = entry_;
    own_ = lane() != pivot_ ? entry_ : kOfRows ? -kSwamp : kSwamp;
  }

  // Records the pivot's inverse, and returns the multiple that this lane's line is to take.
  __forceinline__ double finish_pivot() {
    const double inverse = inverse_.refined();
    (kOfGram ? f_.r_inverse : f_.u_inverse)[pivot_] = inverse;
    if (kOfGram) at(own_place_, f_.r) = entry_ * inverse;
    return kOfGram ? own_ * inverse * inverse : own_ * inverse;
  }

  Squares& f_;
  double line_[kWidth];

  // Of the pivot that was last handed over.
  int pivot_ = 0;
  int diagonal_ = 0, own_place_ = lane() * sizeof(double);  // in its row, in bytes from the start of a square
  Inverse<kOfGram> inverse_;
  double entry_;
  double own_;  // the entry, or in the pivot's lane that of the identity
};

// The warps without a role call meanwhile(0, 1, ...). The block meets before and after.
template <typename Meanwhile>
__forceinline__ void eliminate_squares(Squares& f, Meanwhile meanwhile) {
  __syncthreads();
  const int role = uniform(warp());
  if (role == 0) Eliminator<Role::columns_of_gram>(f).run();
  if (role == 1) Eliminator<Role::columns_of_top>(f).run();
  if (role == 2) Eliminator<Role::rows_of_top>(f).run();
  if (role >= kRoles) meanwhile(role - kRoles);
  __syncthreads();
}
