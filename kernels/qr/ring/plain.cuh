// Factors any panel in FP32, one column at a time with a reduction for each. A warp has eight rows of every square, in
// the place of their halves, and a lane has a spot.
#pragma once

#include "reflector.cuh"
#include "ring/reflectors.cuh"

namespace ring {

using EightRows = float[8][kWidth];

// Calls visit(rows, the number of the first in the panel) for this warp's rows of each square.
template <typename Visit>
__forceinline__ void each_eight_rows(Seat seat, PanelSquares panel, int k, Visit visit) {
#pragma unroll 1
  for (int square = kLast; square >= k; --square) {
    visit(reinterpret_cast<EightRows&>(panel[square].pieces[seat.part]), (square - k) * kWidth + 8 * seat.part);
  }
  __syncwarp();
}

// Makes reflector j, applies it, and adds its column to T.
__forceinline__ void reflect_column(Seat seat, PanelSquares panel, int k, int j, Tables& tables, const Output& output) {
  const int column = column_at(seat.lane), spot = spot_of(j);
  float dot = 0, in_pivot_row = 0;
  each_eight_rows(seat, panel, k, [&](EightRows& rows, int first) {
    dot += pairwise_dot<8>([&](int i) { return first + i > j ? rows[i][spot] : 0; },
                           [&](int i) { return rows[i][seat.lane]; });
    if (first == j - j % 8) in_pivot_row = rows[j % 8][seat.lane];
  });
  auto& partial = tables.partial_dots[j % 2];
  partial[seat.part][seat.lane] = {dot, in_pivot_row};
  meet_factorers();
  dot = pairwise<kGroupWarps>([&](int other) { return partial[other][seat.lane].x; });
  in_pivot_row = partial[j / 8][seat.lane].y;
  const Reflector reflector(__shfl_sync(kFullWarp, in_pivot_row, spot), __shfl_sync(kFullWarp, dot, spot));

  // Tau times the new reflector's product with this lane's column, which left of j is an earlier reflector.
  const float weight = reflector.tau * (in_pivot_row + dot * reflector.shrink), taken = column > j ? weight : 0;
  each_eight_rows(seat, panel, k, [&](EightRows& rows, int first) {
    float entries[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int row = first + i;
      const float v = row > j ? rows[i][spot] * reflector.shrink : row == j, kept = rows[i][seat.lane] - taken * v;
      entries[i] = column != j || row < j ? kept : row == j ? reflector.beta : v;
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 8; ++i) rows[i][seat.lane] = entries[i];
  });

  if (seat.part == 0) {  // a lane has a row of T
    double entry = column == j ? kMScale * reflector.tau : 0;
#pragma unroll 2
    for (int i = 0; i < j; ++i) entry -= tables.m.at(i, seat.lane) * __shfl_sync(kFullWarp, weight, spot_of(i));
    tables.m.at(j, seat.lane) = entry;
    if (column == j) output.tau[j] = reflector.tau;
  }
}

// Writes R, V and tau, and leaves T as turn_m_into_t() would. The factorers meet afterwards.
__forceinline__ void factor_plainly(Seat seat, PanelSquares panel, int k, Tables& tables, const Output& output) {
  each_eight_rows(seat, panel, k, [&](EightRows& rows, int first) {
    const auto& pieces = panel[k + first / kWidth].pieces[seat.part];
    const Halves halves = {pieces[0][seat.lane], pieces[1][seat.lane]};
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 8; ++i) rows[i][seat.lane] = joined(halves, i / 2)[i % 2];
  });
#pragma unroll 1
  for (int j = 0; j < kWidth; ++j) reflect_column(seat, panel, k, j, tables, output);
  const int column = column_at(seat.lane);
  const ColumnScale scale = output.scales[column];
  each_eight_rows(seat, panel, k, [&](EightRows& rows, int first) {
#pragma unroll 2
    for (int i = 0; i < 8; ++i) {
      const float entry = rows[i][seat.lane];
      output.at(first + i, column) = first + i > column ? entry : scale.undo(entry);
    }
  });
  meet_factorers();
}

}  // namespace ring
