// The second half of a task below the diagonal: each worker solves its strip against the diagonal tile, panel by panel.
// A product with a corner's inverse loses bits as its condition grows, so unless that is small, the worker substitutes.
#pragma once

#include <hone/mma_f16.cuh>

#include "tiled/output.cuh"
#include "tiled/update.cuh"

namespace tiled {

// x becomes x M'^-1. The four lanes of a row finish their columns in turn, and hand them to the others.
__forceinline__ void substitute(Square& x, const Multipliers& m) {
  const int t = lane() % 4;
  const Vector<float, 4> own[3] = {m.own[0][t], m.own[1][t], m.own[2][t]};
  const auto finished = [&](Square y) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int h = i % 2, q = i / 2;
#pragma unroll
      for (int k = 0; k < q; ++k) y.at(h, q) = fmaf(-y.at(h, k), own[k][q], y.at(h, q));
    }
    return y;
  };
#pragma unroll
  for (int s = 0; s < 3; ++s) {
    Square y = finished(x);
#pragma unroll
    for (int i = 0; i < 8; ++i) y.at(i % 2, i / 2) = __shfl_sync(kFullWarp, y.at(i % 2, i / 2), s, 4);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const Vector<float, 4> below = m.below[4 * s + k][t];
#pragma unroll
      for (int i = 0; i < 8; ++i) x.at(i / 4, i % 4) = fmaf(-y.at(i / 4, k), below[i % 4], x.at(i / 4, i % 4));
    }
  }
  x = finished(x);
}

// x becomes x M'^-1 D^(-1/2). With an Inverse, only the change to x goes through tensor cores.
__forceinline__ void divide(Square& x, const Pivots& pivots) {
  const Halves inverse{load_matrices<true>(&pivots.inverse().high[lane()]),
                       load_matrices<true>(&pivots.inverse().low[lane()])};
  const auto inverse_roots = load<4>(pivots.inverse_roots() + Square::column());
  if (__all_sync(kFullWarp, pivots.inverted())) {
    Square change{};
    mma<true>(change.sums, split_halves(x.sums[0], x.sums[1], 1 / kInverseScale), inverse);
#pragma unroll
    for (int i = 0; i < 8; ++i) x.at(i / 4, i % 4) += change.at(i / 4, i % 4);
  } else {
    substitute(x, pivots.multipliers());
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) x.at(i / 4, i % 4) *= inverse_roots[i % 4];
}

// Turns a left operand into the right operand that is its transpose.
__forceinline__ Halves transposed(const Halves& x) {
  return {{x.high[0], x.high[2], x.high[1], x.high[3]}, {x.low[0], x.low[2], x.low[1], x.low[3]}};
}

// Where a row of a chunk has 8 of a panel's high halves. The low ones are at that offset ^ kLowHalves.
constexpr int kLowHalves = 32;
__forceinline__ int offset_of_halves(int row, int panel, bool second_eight) {
  return row * kRowBytes + ((panel % 2 * 4 + second_eight) ^ lane() % 8) * 16;
}

// Solves a square, and stages its halves.
__forceinline__ Halves solve_square(Square& x, const Pivots& pivots, Chunk& staged, int worker, int panel) {
  divide(x, pivots);
  const Halves halves = split_halves(x.sums[0], x.sums[1]);
  const int offset = offset_of_halves(worker * kPanel + lane() % 16, panel, lane() / 16);
  store_matrices(row_of(staged, 0) + offset, halves.high);
  store_matrices(row_of(staged, 0) + (offset ^ kLowHalves), halves.low);
  return halves;
}

// A worker has staged all that it has for a chunk.
__forceinline__ void hand_over(Shared& shared, int chunk) {
  show_to_async_units();
  arrive_as_warp(shared.filled[chunk]);
}

// `high` and `low` point into the diagonal tile's corner of this panel. Squares beyond the tile get anything.
template <int kFirst, int kLast>
__forceinline__ void advance_squares(Strip& strip, const Halves& x, const char* high, const char* low, int panel) {
  Halves right[kLast + 1];
#pragma unroll
  for (int i = kFirst; i <= kLast; ++i) {
    const int offset = (i == kFirst ? i : min(i, kPanels - 1 - panel)) * kPanel * kRowBytes;
    right[i] = {load_matrices<false>(high + offset), load_matrices<false>(low + offset)};
  }
#pragma unroll
  for (int i = kFirst; i <= kLast; ++i) {
    Square product{};
    mma<true>(product.sums, x, right[i]);
#pragma unroll
    for (int e = 0; e < 8; ++e) strip[i - 1].at(e / 4, e % 4) = strip[i].at(e / 4, e % 4) - product.at(e / 4, e % 4);
  }
}

// Subtracts the solved panel x from the next `count` squares, and moves them one place to the left. So the next panel
// is always the first square, and the loops over panels need not be unrolled.
__forceinline__ void advance(Strip& strip, const Halves& x, Chunk& diagonal, int panel, int count) {
  const int offset = offset_of_halves(panel * kPanel + lane() / 16 * 8 + lane() % 8, panel, lane() / 8 % 2);
  const char* high = held_shared(row_of(diagonal, 0) + offset);
  const char* low = held_shared(row_of(diagonal, 0) + (offset ^ kLowHalves));
  if (count >= 1) advance_squares<1, 2>(strip, x, high, low, panel);
  if (count >= 3) advance_squares<3, 4>(strip, x, high, low, panel);
  if (count >= 5) advance_squares<5, 7>(strip, x, high, low, panel);
}

template <bool kAligned>
__forceinline__ void solve_strip(Strip& strip, Shared& shared, Inbox& inbox, const StripOutput<kAligned>& output,
                                 int worker) {
#pragma unroll 1
  for (int panel = 0; panel < kPanels; ++panel) {
    Chunk& diagonal = panel % 2 == 0 ? inbox.wait() : inbox.current();
    const Halves x = solve_square(strip[0], Pivots(diagonal, panel), shared.staged[panel / 2], worker, panel);
    if (panel % 2 == 1) hand_over(shared, panel / 2);
    output.write(strip[0], panel);
    advance(strip, x, diagonal, panel, kPanels - 1 - panel);
    if (panel % 2 == 1) inbox.release();
  }
}

}  // namespace tiled
