// Householder's R, V, tau and T, from what the elimination has left in the tables. In most of these a lane has a spot,
// and a warp two rounds.
#pragma once

#include "ring/guards.cuh"

namespace ring {

// Where a panel's results go.
struct Output {
  float* corner;  // its first entry in h
  int pitch;
  float* tau;
  const ColumnScale* scales;  // of its columns

  __forceinline__ float& at(int row, int column) const { return corner[row * pitch + column]; }
};

// Entry i of a column of the identity, as a round's rows have it.
__forceinline__ double of_identity(int column, int round, int i) { return column == kPivots * round + i; }

// Turns the table `found` into inverse(U)', and records U's blocks on the diagonal. The matrix's last column needs no
// reflector, so its pivot is left as it was found. The factorers meet, and all learn whether V would be sound.
__forceinline__ bool invert_u(Seat seat, bool is_last, Tables& tables) {
  const int row = column_at(seat.lane);
  const float norm = quick_root(tables.squares[seat.lane]);
  bool is_sound = !has_tau_over(kMostSoundTau, tables, row) || (is_last && row == kWidth - 1);
#pragma unroll 1
  for (int round = 2 * seat.part; round < 2 * seat.part + 2; ++round) {
    Four* found = tables.found.rounds[round];
    Four x = found[seat.lane], u[kPivots];
#pragma unroll
    for (int i = 0; i < kPivots; ++i) {
      u[i] = found[first_spot(round) + 2 * i];
      x[i] = row < kPivots * round ? -x[i] : of_identity(row, round, i);
    }
#pragma unroll
    for (int p = 0; p < kPivots; ++p) {
      const bool is_end = is_last && kPivots * round + p == kWidth - 1;
      const double sign = sign_of_row(tables, kPivots * round + p);
      if (!is_end) u[p][p] = fma(sign, tables.r_diagonal[round][p], u[p][p]);
      const double inverse = reciprocal(u[p][p]);
      x[p] *= inverse;
      is_sound &= is_end | (fabsf(static_cast<float>(x[p])) * norm <= kMostGrowth);
#pragma unroll
      for (int j = p + 1; j < kPivots; ++j) {
        u[p][j] = fma(sign, tables.r.rounds[round][first_spot(round) + 2 * j][p], u[p][j]);
        x[j] = fma(-x[p], u[p][j], x[j]);
#pragma unroll
        for (int i = p + 1; i < kPivots; ++i) u[i][j] = fma(-u[i][p] * inverse, u[p][j], u[i][j]);
      }
    }
    __syncwarp();
    found[seat.lane] = x;
#pragma unroll
    for (int i = 0; i < kPivots; ++i) {
      if (seat.lane == 0) tables.u_blocks[round][i] = u[i];
    }
  }
  is_sound = __all_sync(kFullWarp, is_sound);
  if (seat.lane == 0) tables.votes[seat.part] = is_sound;
  meet_factorers();
  const Vector<int, kGroupWarps> votes = tables.votes;
  return uniform(votes[0] & votes[1] & votes[2] & votes[3]);
}

// Writes R and tau. The matrix's last column has no reflector.
__forceinline__ void write_triangle(Seat seat, const Tables& tables, const Output& output, bool is_last) {
  const int column = column_at(seat.lane);
  const bool is_end = is_last && column == kWidth - 1;
  const ColumnScale scale = output.scales[column];
#pragma unroll 4
  for (int i = 0; i < 8; ++i) {
    const int row = 8 * seat.part + i;
    const float entry = -sign_of_row(tables, row) * entry_of_r(tables, row, seat.lane);
    if (row <= column - is_end) output.at(row, column) = scale.undo(entry);
  }
  if (seat.part == kGroupWarps - 1) {
    const double pivot = tables.u_blocks[column >> 2][column & 3][column & 3];
    output.tau[column] = is_end ? 0 : static_cast<float>(fabs(pivot) * reciprocal(pivot_of_r(tables, column)));
    if (is_end) output.at(column, column) = scale.undo(static_cast<float>(pivot));
  }
  __syncwarp();
}

// Under the diagonal V is P inverse(U), and Y inverse(U) too. The warps take 16 rows in turn.
__forceinline__ void write_v(Seat seat, PanelSquares panel, int k, Tables& tables, const Output& output) {
  double inverse[kRounds][4];
#pragma unroll
  for (int step = 0; step < kRounds; ++step) {
#pragma unroll
    for (int eight = step / 2; eight < 4; ++eight) {
      inverse[step][eight] = tables.found.at(8 * eight + seat.g(), first_spot(step) + 2 * seat.t());
    }
  }
#pragma unroll 1
  for (int tile = seat.part; tile < 2 * (kPanels - k); tile += kGroupWarps) {
    const SplitSquare& square = panel[k + (tile >> 1)];
    const Halves upper = load_eight_rows<true>(seat, square, (tile & 1) * 2);
    const Halves lower = load_eight_rows<true>(seat, square, (tile & 1) * 2 + 1);
    double v[4][4] = {};
#pragma unroll
    for (int step = 0; step < kRounds; ++step) {
      const double x = joined(upper, step / 2)[step % 2], y = joined(lower, step / 2)[step % 2];
#pragma unroll
      for (int eight = step / 2; eight < 4; ++eight) mma_f64(v[eight], x, y, inverse[step][eight]);
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int row = 16 * tile + i % 2 * 8 + seat.g(), under = row - 2 * seat.t() - i / 2 * 8;
      const double* sums = v[i / 2] + i % 2 * 2;
      const Vector<float, 2> pair = {static_cast<float>(sums[0]), static_cast<float>(sums[1])};
      float* to = &output.at(row, 2 * seat.t()) + i / 2 * 8;
      if (under > 1) store(to, pair);
      if (under == 1) *to = pair[0];
    }
  }
}

// T = U M U', in the place of M. The table `solved` becomes U on the way. The factorers meet afterwards.
__forceinline__ void turn_m_into_t(Seat seat, Tables& tables) {
  const int column = column_at(seat.lane);
#pragma unroll 1
  for (int round = 2 * seat.part; round < 2 * seat.part + 2; ++round) {
    const Four solved = tables.solved.rounds[round][seat.lane];
    Four u = {};
#pragma unroll
    for (int j = 0; j < kPivots; ++j) {
      const double x = column >= kPivots * (round + 1) ? solved[j] : of_identity(column, round, j);
#pragma unroll
      for (int i = 0; i <= j; ++i) u[i] = fma(tables.u_blocks[round][i][j], x, u[i]);
    }
    tables.solved.rounds[round][seat.lane] = u;
  }
  meet_factorers();
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {  // each replaces M by U M'
    double sums[2][4] = {};
#pragma unroll 2
    for (int round = 0; round < kRounds; ++round) {
      const int inner = kPivots * round + seat.t();
      const auto u = [&](int eight) { return tables.solved.at(8 * eight + seat.g(), spot_of(inner)); };
      const double right = tables.m.at(inner, spot_of(8 * seat.part + seat.g()));
      mma_f64(sums[0], u(0), u(1), right), mma_f64(sums[1], u(2), u(3), right);
    }
    meet_factorers();
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      tables.m.at(8 * seat.part + 2 * seat.t() + i % 2, i / 2 * 8 + spot_of(seat.g())) = sums[i / 4][i % 4];
    }
    meet_factorers();
  }
}

// Writes T and V in the form of M and Y. V is as it stands in h, with its ones and zeros.
__forceinline__ void pack_reflectors(Seat seat, int k, Tables& tables, const Output& output, SplitSquare* to) {
  const int column = column_at(seat.lane);
  float values[8];
  const auto pack = [&](SplitSquare& square) {
    const Halves halves = split_eight(values);
    square.pieces[seat.part][0][seat.lane] = halves.high, square.pieces[seat.part][1][seat.lane] = halves.low;
  };
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    values[i] = static_cast<float>(tables.m.at(8 * seat.part + column_at(i), seat.lane)) / (kVScale * kVScale);
  }
  pack(to[0]);
#pragma unroll 2
  for (int square = 0; square < kPanels - k; ++square) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int row = square * kWidth + 8 * seat.part + i;
      const float entry = output.at(row, column);
      values[i] = kVScale * (row > column ? entry : row == column);
    }
    pack(to[1 + square]);
  }
}

}  // namespace ring
