// Makes a panel's R, V and T from the factors of its two squares, and packs V and T for the products.
//
// As in strips/gram_panel.cuh, S R is Householder's R, L is the top square of V, the rest of V is P inverse(U), and
// T = -U inverse(S R) inverse(L'). Here all warps share the small products. The error grows as the square of
// inverse(U), so that is measured, and a panel where it is too large goes to plain.cuh.
#pragma once

#include "pairs/gram.cuh"
#include "pairs/plain.cuh"

// The Gram matrix's rounding, times the square of this, stays far under the tier's bound.
constexpr float kGrowthLimit = 1e4f;

// Of the panel's columns.
struct PanelNorms {
  double squared[kWidth], roots[kWidth];

  // By one warp. A column of zeros gets NaN.
  __forceinline__ void take_roots() { roots[lane()] = squared[lane()] * reciprocal_root(squared[lane()]); }
};

// A warp's block of 16 x 8 in a product of two upper triangular squares.
struct SquareBlock {
  double values[4] = {};

  static __forceinline__ int row(int i) { return warp() / 4 * kTileRows + DoubleTile::row(i); }
  static __forceinline__ int column(int i) { return DoubleTile::column(warp() % 4, i); }

  template <typename Left, typename Right>
  __forceinline__ SquareBlock(Left left, Right right) {
    const int own_warp = uniform(warp());
#pragma unroll 1
    for (int half = own_warp / 4; half <= own_warp % 4 / 2; ++half) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int k = 16 * half + lane() % 4 * 4 + i;  // in this order, the lanes read different banks
        mma_f64(values, left(row(0), k), left(row(2), k), right(k, warp() % 4 * 8 + lane() / 4));
      }
    }
  }
};

// Fills in inverse(U), puts -U inverse(S R) in the place of P'P, and meets the block. Tells whether each column of
// inverse(U), its rows weighted by the norms of P's columns, sums to at most the limit. Both blocks find the same.
__forceinline__ bool make_squares(PanelMemory& memory, const PanelNorms& norms, bool is_last) {
  Squares& f = memory.squares.factors;
  const int j = threadIdx.x / 8;
  double growth = 0;
#pragma unroll
  for (int first = 0; first < kWidth; first += 8) {
    const int i = first + lane() % 8;
    const double above = -f.columns[j][i], entry = (i < j ? above : i == j ? kSwamp : 0) * (f.u_inverse[j] / kSwamp);
    memory.squares.u_inverse[j][i] = entry;
    growth += norms.roots[i] * fabs(entry);
  }
  const SquareBlock block(
      [&](int i, int k) {
        const double entry = f.u[i][k];
        return i <= k ? entry : 0;
      },
      [&](int k, int column) {
        const double above = f.r[column][k], on_diagonal = kSwamp * f.r_inverse[column];
        return k < column ? above : k == column ? on_diagonal : 0;
      });
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    f.gram[block.row(i)][block.column(i)] = times_sign(block.values[i] / kSwamp, f.u_inverse[block.column(i)]);
  }

  // The last reflector of a matrix is a change of sign, and its tau is given. There the growth spoils only R's last
  // entry, and so counts in proportion to that.
  const bool is_corner = is_last && j == kWidth - 1;
  const float total = warp_reduce<8>(static_cast<float>(growth));
  const float weight = is_corner ? static_cast<float>(f.r[j][j] * reciprocal(norms.roots[j])) : 1;
  const bool tame = total * total * weight <= kGrowthLimit * kGrowthLimit;  // a breakdown gives NaN, which fails
  return uniform(__syncthreads_or(!tame)) == 0;
}

// Each warp takes a block of T. It makes that if the panel is `tame`, and packs it.
template <typename Team>
__forceinline__ void finish_t(bool tame, const Squares& f, const PlainMemory& plain, Parcel<Team>& parcel) {
  float t[4];
  if (tame) {
    const SquareBlock block([&](int i, int k) { return f.gram[i][k]; },
                            [&](int k, int column) {
                              const double above = f.u[column][k];
                              return k < column ? above : k == column ? kSwamp : 0;
                            });
#pragma unroll
    for (int i = 0; i < 4; ++i) t[i] = static_cast<float>(block.values[i] / kSwamp);
  } else {
#pragma unroll
    for (int i = 0; i < 4; ++i) t[i] = plain.t[SquareBlock::row(i)][SquareBlock::column(i)];
  }
  const Halves halves = split_halves(t, t, kPackScale);
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    parcel.t(warp() / 4).at(DoubleTile::row(2 * i), warp() % 4)[lane() % 4] = halves.high[i];
    parcel.t(warp() / 4).at(DoubleTile::row(2 * i), 4 + warp() % 4)[lane() % 4] = halves.low[i];
  }
}

// Each thread of the block that has the top square takes four entries. It makes them if the panel is `tame`, and packs
// them as part of V.
template <typename Team>
__forceinline__ void finish_top(Bay<Team>& bay, int first_tile, bool tame, const Squares& f, Parcel<Team>& parcel) {
  const int i = threadIdx.x / 8, first = lane() % 8 * 4, tile = first_tile + i / kTileRows;
  float* place = &bay.tile(tile).at(i % kTileRows, first);
  Vector<float, 4> entries = load<4>(place);
  if (tame) {
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      const int j = first + e;
      const double entry = i > j ? f.columns[j][i] : f.r[i][j], inverse = f.u_inverse[min(i, j)];
      entries[e] = static_cast<float>(i > j ? entry * inverse : times_sign(-entry, inverse));
    }
    store(place, entries);
  }
#pragma unroll
  for (int e = 0; e < 4; ++e) entries[e] = i > first + e ? entries[e] : i == first + e;
  const Halves halves = split_halves(entries.values, entries.values, kPackScale);
  store<2>(&parcel.v(tile).at(i % kTileRows, first / 8)[lane() % 2 * 2], {halves.high[0], halves.high[1]});
  store<2>(&parcel.v(tile).at(i % kTileRows, 4 + first / 8)[lane() % 2 * 2], {halves.low[0], halves.low[1]});
}

// By one warp.
__forceinline__ void pack_tile(SharedTile& from, PackedTile& to) {
  const int upper_row = lane() / 8 + (lane() & 4), piece = lane() % 4;
  Vector<float, 4> parts[2][2];
#pragma unroll
  for (int i = 0; i < 4; ++i) parts[i / 2][i % 2] = load<4>(&from.at(upper_row + i / 2 * 8, 8 * piece + i % 2 * 4));
#pragma unroll
  for (int lower = 0; lower < 2; ++lower) {
    const Halves halves = split_halves(parts[lower][0].values, parts[lower][1].values, kPackScale);
    to.at(upper_row + 8 * lower, piece) = halves.high, to.at(upper_row + 8 * lower, 4 + piece) = halves.low;
  }
}

// The warps share out the tiles under the top square. They make V if the panel is `tame`, and pack it.
template <typename Team>
__forceinline__ void finish_below(Bay<Team>& bay, int first_tile, bool tame, const PanelMemory& memory,
                                  Parcel<Team>& parcel) {
  Vector<double, 2> u_inverse[4][4];  // [block of columns][block of rows]
  Upper::each([&](int b, int k, int) {
    u_inverse[b][k] = load<2>(&memory.squares.u_inverse[8 * b + lane() / 4][DoubleTile::column(k, 0)]);
  });
#pragma unroll 1
  for (int tile = first_tile + uniform(warp()); tile < Team::kBlockTiles; tile += kWarps) {
    if (tame) {
      const DoubleTile p = widen(bay.tile(tile));
      DoubleTile v = {};
      Upper::each(
          [&](int b, int k, int e) { mma_f64(v.values[b], p.values[k][e], p.values[k][2 + e], u_inverse[b][k][e]); });
      narrow(v, bay.tile(tile));
      __syncwarp();
    }
    pack_tile(bay.tile(tile), parcel.v(tile));
  }
}

// Follows eliminate_squares(). Leaves R and V in the bay, and V and T in the parcel. Returns tau for the lane's number.
template <typename Team>
__forceinline__ float finish_panel(Bay<Team>& bay, int panel, PanelMemory& memory, const PanelNorms& norms,
                                   PlainMemory& plain, Parcel<Team>& parcel) {
  HONE_PHASE("squares");
  const Squares& f = memory.squares.factors;
  const bool is_last = panel == 2 * Team::kStrips - 1, tame = make_squares(memory, norms, is_last);
  float tau = 0;
  if (tame) {
    tau = is_last && lane() == kWidth - 1 ? 2 : static_cast<float>(fabs(f.u[lane()][lane()]) * f.r_inverse[lane()]);
  } else if (__any_sync(kFullWarp, norms.squared[lane()] != 0)) {
    HONE_PHASE("plain");
    tau = factor_by_columns(bay, panel, plain);
  } else {  // the panel is zero, and Q = I
#pragma unroll
    for (int i = 0; i < 4; ++i) plain.t[SquareBlock::row(i)][SquareBlock::column(i)] = 0;
  }
  finish_t(tame, f, plain, parcel);

  const int above = Team::tiles_above(panel);
  if (const int tile = first_step(panel) * kStepTiles + warp(); tile < above) {
#pragma unroll
    for (int i = 0; i < 4; ++i) parcel.v(tile).pieces[4 * i + lane() / 8][lane() % 8] = {};
  }
  if (Team::has_top(panel)) finish_top(bay, above, tame, f, parcel);
  HONE_PHASE("form V");
  finish_below(bay, Team::tiles_above(panel + 1), tame, memory, parcel);
  return tau;
}
