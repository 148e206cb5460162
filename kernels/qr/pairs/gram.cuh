// Gives both blocks a panel's Gram matrix P'P in FP64, with the same bits, and its top square.
#pragma once

#include "pairs/layout.cuh"
#include "pairs/pivots.cuh"
#include "strips/exchange.cuh"
#include "strips/gram_panel.cuh"

// Each lane has four columns. A product is of two of them with one, and five products cover all pairs.
constexpr int kProducts = 5, kGramBlocks = 2 * kProducts;
constexpr int left_of_block(int i) { return 0x1332213210 >> 4 * i & 3; }
constexpr int right_of_block(int i) { return i < 2 ? 0 : i / 2 - 1; }

// What the other block writes to.
struct GramTrade {
  Vector<float, 4> gram[kGramBlocks][32];  // each is two doubles
  Vector<float, 4> top[kThreads];
  Barrier arrived;  // one phase for each panel
};

// The sums of each warp, and then in their place what is made of them.
union PanelMemory {
  Vector<double, 2> partial[kWarps][kGramBlocks][32];
  struct {
    Squares factors;
    alignas(16) double u_inverse[kWidth][kWidth + 8];  // transposed
  } squares;
};

// Leaves the two squares in the memory's factors, and P'P's diagonal in `squared_norms`. A block barrier must follow.
template <typename Team>
__forceinline__ void gather_squares(Bay<Team>& bay, int panel, PanelMemory& memory, GramTrade& trade,
                                    double (&squared_norms)[kWidth]) {
  const int above = Team::tiles_above(panel), own_warp = uniform(warp()), other = Team::rank() ^ 1;
  const int top_row = threadIdx.x / 8, top_column = threadIdx.x % 8 * 4;
  Vector<float, 4> top = {};
  if (Team::has_top(panel)) {
    top = load<4>(&bay.tile(above + top_row / kTileRows).at(top_row % kTileRows, top_column));
    send(other, trade.top[threadIdx.x], top, trade.arrived);
  }
  if (threadIdx.x == 0) trade.arrived.expect(sizeof(trade.gram) + (Team::has_top(panel) ? 0 : sizeof(trade.top)));

  double sums[kProducts][4] = {};
#pragma unroll 1
  for (int tile = above + own_warp; tile < Team::kBlockTiles; tile += kWarps) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Vector<float, 4> entries = load<4>(&bay.tile(tile).at(RegisterTile::row(i), RegisterTile::first_column()));
      const double x[4] = {entries[0], entries[1], entries[2], entries[3]};
#pragma unroll
      for (int p = 0; p < kProducts; ++p) {
        mma_f64(sums[p], x[left_of_block(2 * p)], x[left_of_block(2 * p + 1)], x[right_of_block(2 * p)]);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < kGramBlocks; ++i) {
    memory.partial[warp()][i][lane()] = {sums[i / 2][i % 2 * 2], sums[i / 2][i % 2 * 2 + 1]};
  }
  HONE_PHASE("offer");
  __syncthreads();

  // Each warp adds up one or two of the pairs that a lane has.
  const auto for_own_pairs = [&](auto visit) {
    visit(0, own_warp);
    if (own_warp + kWarps < kGramBlocks) visit(1, own_warp + kWarps);
  };
  using Doubles = Vector<double, 2>;
  Doubles totals[2] = {};
  for_own_pairs([&](int turn, int i) {
    totals[turn] = pairwise<kWarps>([&](int from) { return memory.partial[from][i][lane()]; },
                                    [](Doubles a, Doubles b) { return Doubles{a[0] + b[0], a[1] + b[1]}; });
    send(other, trade.gram[i][lane()], __builtin_bit_cast(Vector<float, 4>, totals[turn]), trade.arrived);
  });
  __syncthreads();  // the factors take the place of the partial sums
  HONE_PHASE("gather");
  trade.arrived.wait(panel);

  Squares& f = memory.squares.factors;
  for_own_pairs([&](int turn, int i) {
    const Vector<float, 4> sent = trade.gram[i][lane()];
    const Doubles others = __builtin_bit_cast(Doubles, sent);
    const int left = left_of_block(i), right = right_of_block(i);
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      const int row = lane() / 4 * 4 + left, column = lane() % 4 * 8 + 4 * e + right;
      const double total = totals[turn][e] + others[e];
      f.gram[row][column] = total;
      if (left != right) f.gram[column][row] = total;
      if (row == column) squared_norms[row] = total;
    }
  });
  if (!Team::has_top(panel)) top = trade.top[threadIdx.x];
#pragma unroll
  for (int i = 0; i < 4; ++i) f.u[top_row][top_column + i] = top[i];
}
