// The serial core of a panel P with top square B: the Cholesky factor R of P'P, and L U = B - R. Each row of R gets the
// sign that Householder would choose, which makes the pivot of U at least as large as that of R.
//
// One warp runs Gauss-Jordan elimination on [P'P | I] and on [B - R | I] with the same instructions, a column in each
// lane. B needs a row of R for each pivot, so it is a step behind. Rows rotate, so that the pivot's always comes first.
#pragma once

#include <hone/opaque.cuh>

#include "duo/board.cuh"

// x / y and x / sqrt(y) within a few units in the last place, in one short chain. It is for normal y > 0.
struct Quotients {
  double whole, by_root;

  __forceinline__ Quotients(double x, double y) {
#ifdef HONE_EMULATOR
    whole = x / y, by_root = x / sqrt(y);
#else
    double guess;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(y));
    const double square = guess * guess, error = fma(-y, square, 1.0), rough = x * square, rough_root = x * guess;
    whole = fma(rough, fma(error, error, error), rough);
    by_root = fma(rough_root * error, fma(error, 0.375, 0.5), rough_root);
#endif
  }
};

// Lanes come in four groups of eight: for P'P, its identity, B, and its identity.
class Solver {
 public:
  // It only works out addresses, and so can come before P'P is in the solver's memory and B in `top`, by columns.
  __forceinline__ Solver(Square& top, Notes& notes, Solution& solution) {
    SolverMemory& memory = shared().board.solver;
    const int own = lane() % kSide, group = lane() / kSide;
    const double* zeros = &memory.zeros[0][0];
    source_ = shuffled_shared(group == 0 ? &memory.gram : group == 2 ? &top : &memory.identity, lane());
    pivots_ = reinterpret_cast<Column*>(shuffled_shared(group >= 2 ? notes.pivots : memory.pivots, lane()));
    result_ = shuffled_shared(&(group == 1 ? solution.r_inverse : notes.r)[0][own], lane());
    r_diagonal_ = shuffled_shared(group >= 2 ? &notes.r[0][0] : zeros, lane());
    r_entry_ = shuffled_shared(group == 2 ? &notes.r[0][own] : zeros, lane());
  }

  __forceinline__ void run(Solution& solution) const {
    const int own = lane() % kSide, group = lane() / kSide;
    const int turn = group % 2 ? -1 : own + group / 2;  // the step at which this lane has the pivot
    const bool of_gram = group < 2;

    // The first step is of P'P alone, and its pivot's column is in shared memory already.
    Column column = column_of(*source_, own);
    const Column first = column_of(shared().board.solver.gram, 0);
    const Quotients first_row(column[0][0], first[0][0]);
    if (of_gram) *result_ = first_row.by_root, reduce(column, first_row.whole, first);

    int own_sign = 0;
#pragma unroll
    for (int step = 1; step <= kSide; ++step) {
      // The pivot goes ahead of the rest of its column, since the step hangs on it.
      Column &shown = pivots_[step - 1], pivots;
      if (step == turn) shown[0] = column[0];
      __syncwarp();
      pivots[0] = shown[0];
      const double r_diagonal = r_diagonal_[(step - 1) * (kSide + 1)], r_entry = r_entry_[(step - 1) * kSide];
#pragma unroll
      for (int i = 1; i < kSide / 2; ++i) {
        if (step == turn) shown[i] = column[i];
      }
      __syncwarp();
#pragma unroll
      for (int i = 1; i < kSide / 2; ++i) pivots[i] = shown[i];

      // The entry and the pivot of B - R, both times the pivot's sign. The lanes of P'P add zeros.
      const int sign = __double2hiint(pivots[0][0]);
      const Quotients row(times_sign(column[0][0], sign) + r_entry, fabs(pivots[0][0]) + r_diagonal);
      if (step == turn) own_sign = sign;
      if (step < kSide && of_gram) result_[step * kSide] = row.by_root;
      reduce(column, row.whole, pivots);
    }

    if (group == 2) solution.signs[own] = ~own_sign;
#pragma unroll
    for (int i = 0; i < kSide / 2; ++i) {
      if (group == 3) solution.inverse.at<Pair>(place_of(own, 2 * i)) = column[i];
    }
    __syncwarp();
  }

 private:
  using Column = Vector<Pair, kSide / 2>;

  static __forceinline__ Column column_of(Square& square, int line) {
    Column column;
#pragma unroll
    for (int i = 0; i < kSide / 2; ++i) column[i] = square.at<Pair>(place_of(line, 2 * i));
    return column;
  }

  // Takes a multiple of the pivot's column from another, whose entry in the pivot's row becomes that multiple.
  static __forceinline__ void reduce(Column& column, double multiple, const Column& pivots) {
#pragma unroll
    for (int i = 1; i < kSide; ++i) {
      column[(i - 1) / 2][(i - 1) % 2] = fma(-multiple, pivots[i / 2][i % 2], column[i / 2][i % 2]);
    }
    column[kSide / 2 - 1][1] = multiple;
  }

  Square* source_;
  Column* pivots_;  // where the pivot's column is shown at each step after the first
  double* result_;  // where a lane of P'P leaves its column of R, and one of its identity its row of inverse(R)
  const double *r_diagonal_, *r_entry_;  // what this lane adds to the pivot, and to its own entry of the pivot's row
};
