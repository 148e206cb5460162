// The two roles in a panel's elimination, from its Gram matrix to its head and measures, and where a head is put.
// Each phase takes a Seat of its own, or the addresses of all would be in registers at once.
#pragma once

#include "ring/gram.cuh"
#include "ring/guards.cuh"
#include "ring/mail.cuh"

namespace ring {

// The warps that have P'P give the top of Y, which is B + D R. They send nothing of the last panel.
__forceinline__ void make_top(Seat early, PanelSquares panel, int k, Tables& tables, Mail& mail, Head& head) {
  HalfSquare gram = gather_gram(early, tables);
  if (early.half() == 1) tables.squares[early.lane] = gather_squares(early, tables);
  const KeptGram kept(gram);
  eliminate_gram(early, gram, tables);
  if (k == kLast) return barrier_sync(signs_barrier(early.half()), 64);
  __syncwarp();
  const Seat seat;

  // All but the signs is at hand while the other warps go on.
  float top[2][8], r[2][8];
  const auto row = [&](int eight, int i) { return 16 * seat.half() + 8 * eight + 2 * seat.t() + i % 2; };
#pragma unroll
  for (int eight = 0; eight < 2; ++eight) {
    const Halves b = load_eight_rows<false>(seat, panel[k], 2 * seat.half() + eight);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int spot = i / 2 * 8 + seat.g();
      const float entry = entry_of_r(tables, row(eight, i), spot);
      top[eight][i] = joined(b, i / 2)[i % 2], r[eight][i] = row(eight, i) <= column_at(spot) ? entry : 0;
      settle(top[eight][i]), settle(r[eight][i]);
    }
  }
  barrier_sync(signs_barrier(seat.half()), 64);
#pragma unroll
  for (int eight = 0; eight < 2; ++eight) {
#pragma unroll
    for (int i = 0; i < 8; ++i) top[eight][i] = fmaf(sign_of_row(tables, row(eight, i)), r[eight][i], top[eight][i]);
    head.eights[eight] = split_eight(top[eight]);
  }
  send_head(seat, mail, head);
  __syncwarp();  // or the compiler would put the rest first

  const float squares = tables.squares[seat.lane];
  float of_gram = kept.measure(seat, squares);
  if (__any_sync(kFullWarp, has_tau_over(kMostTau, tables, 16 * seat.half() + (seat.lane & 15)))) of_gram = INFINITY;
  if ((seat.lane & 1) == seat.half()) {
    send_measure(mail.measures[seat.lane].squares, tables.measures[seat.lane].squares, squares);
    send_measure(mail.measures[seat.lane].of_gram, tables.measures[seat.lane].of_gram, of_gram);
  }
}

// A warp's half of B'.
__forceinline__ HalfSquare transposed_top(Seat seat, const SplitSquare& top) {
  HalfSquare x;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int row = i / 4 % 2 * kPivots + seat.t();  // in its piece
    const Piece* high = &top.pieces[2 * seat.half() + i / 8][0][seat.row_spot(i % 4)];
    const auto entry = [&](const Piece* at) { return unpack_halves(reinterpret_cast<const uint16_t*>(at)[row]).x; };
    x.at(i / 4, i % 4) = entry(high) + entry(high + kToLow);
  }
  return x;
}

// The other two warps give M, as a square that has M's rows for its columns. They also leave it in its table.
__forceinline__ void make_m(Seat early, PanelSquares panel, int k, Tables& tables, Mail& mail, Head& head) {
  HalfSquare x = transposed_top(early, panel[k]);
  const Seat seat;
  eliminate_top(Seat(), x, tables);
  if (k == kLast) return;

  float m[4][4];
#pragma unroll
  for (int eight = 0; eight < 2; ++eight) {
    float values[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      values[i] = m[2 * eight + i % 2][i / 2] = static_cast<float>(x.at(2 * eight + i % 2, i / 2));
    }
    head.eights[eight] = split_eight(values);
  }
  send_head(seat, mail, head);
  __syncwarp();  // or the compiler would put the rest first

  const int spot = seat.row_spot(seat.t());
  const float of_m = measure_m(seat, m, tables);
  send_measure(mail.measures[spot].of_m[seat.half()], tables.measures[spot].of_m[seat.half()], of_m);
  __syncwarp();
#pragma unroll
  for (int i = 0; i < 16; ++i) Slice::entry(seat, tables.m, 4 * seat.half() + i / 4, i % 4) = x.at(i / 4, i % 4);
}

// Puts a head where the holders will read it.
__forceinline__ void place_head(Seat seat, PanelSquares panel, int k, const Head& head) {
  SplitSquare& square = seat.has_gram() ? panel[k] : panel.m(k);
  const int spot = seat.has_gram() ? seat.lane : seat.lane ^ 16 * seat.half();
#pragma unroll
  for (int i = 0; i < 2; ++i) store_halves(square.pieces[2 * seat.half() + i][0][spot], head.eights[i]);
  show_to_async_units();
}

}  // namespace ring
