// The method of gram_panel.cuh in FP16 and FP32, for the panel of a strip that may be rounded to 11 bits.
//
// The panel P is rounded once, and that is what is factored. So the products of P'P are exact, and only their sums and
// the elimination err, both as FP32 does. That error grows as the square of inverse(U), so this way is only for columns
// that are close to orthogonal, as those of most tall panels are. Any other panel is left untouched.
//
// The next strip is waiting, so the panel is posted as Y and M (see early_panel.cuh). Under the top square Y has no low
// halves.
#pragma once

#include "strips/early_panel.cuh"

// The most that the squares of a column of inverse(U) may sum to, with its rows weighted by the norms of P's columns.
// Orthogonal columns give about 1.
constexpr float kQuickGrowth = 4;

// The largest entry of M. A weight is at most sqrt(2 M[j][j]) times its column's norm, and so stays in range.
constexpr float kLargestOfM = 16;

// Columns of P have norms from 1 to 2^13, so this keeps both halves of inverse(U) in the range of FP16.
constexpr float kInverseScale = 0x1p14f;

__forceinline__ float rounded_to_half(float x) { return unpack_halves(pack_halves(x, 0)).x; }

// Lane 4g + t has four columns from 4t on, in either half of a tile's columns, and in row g or the `lower` g + 8.
__forceinline__ float* quad_of(SharedTile& tile, int half, int lower) {
  return &tile.at(lane() / 4 + 8 * lower, 16 * half + lane() % 4 * 4);
}

// This warp's part of P'P.
template <typename Team>
__forceinline__ void sum_quick_gram(GramProducts<float>& mine, RegisterTile (&strip)[Team::kSlots], Slots rows) {
#pragma unroll
  for (int slot = Team::kSlots - 1; slot >= 0; --slot) {
    if (slot < rows.first) break;
    Piece pairs[2];
#pragma unroll
    for (int pair = 0; pair < 2; ++pair) {
      pairs[pair] = split_halves(strip[slot].sums[pair][0], strip[slot].sums[pair][1]).high;
    }
#pragma unroll
    for (int p = 0; p < GramProducts<float>::kCount; ++p) {
      const int right = mine.right(p);
      mma_f16(mine.sums[p], pairs[mine.left(p, 0) / 2], pairs[right / 2][right % 2], pairs[right / 2][2 + right % 2]);
    }
  }
}

// Packs a helper's share of Y under the top square.
template <typename Team>
__forceinline__ void pack_below(const Panel<Team>& panel, const float (&scales)[kWidth], const Mailbox<Team>& mailbox,
                                int helper) {
  const Vector<float, 4> scale[2] = {load<4>(scales + lane() % 4 * 4), load<4>(scales + 16 + lane() % 4 * 4)};
  const auto pack = [&](SharedTile& from, PackedTiles<Team::kSlots>& to, int slot) {
    Vector<float, 4> entries[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) entries[i] = load<4>(quad_of(from, i / 2, i % 2));
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Vector<float, 4>&x = entries[i], &s = scale[i / 2];
      Piece& piece = to.high(slot)[i / 2][lane() % 4 / 2 * 16 + i % 2 * 8 + lane() / 4];
      store<2>(&piece[lane() % 2 * 2], {pack_halves(x[0] * s[0], x[1] * s[1]), pack_halves(x[2] * s[2], x[3] * s[3])});
    }
  };
  each_tile_below(panel, mailbox, helper, Team::kWarps - kRoles, pack);
}

// Whether the growth is within kQuickGrowth in the column with this lane's number. A breakdown gives NaN, which fails.
__forceinline__ bool has_small_growth(const Factors<float>& f, float own_squared_norm) {
  float growth = own_squared_norm;
#pragma unroll 8
  for (int row = 0; row < kWidth; ++row) {
    const float entry = f.columns[lane()][row], squared_norm = __shfl_sync(kFullWarp, own_squared_norm, row);
    if (row < lane()) growth += entry * entry * squared_norm;
  }
  return own_squared_norm >= 1 && growth * f.u_inverse[lane()] * f.u_inverse[lane()] <= kQuickGrowth;
}

// Block [k][half] of a square, as a right operand of 16 x 16.
template <typename Entry>
__forceinline__ Halves right_operand(int k, int half, Entry entry) {
  float entries[2][4];
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    entries[i / 4][i % 4] = entry(16 * k + i / 2 % 2 * 8 + lane() % 4 * 2 + i % 2, 16 * half + i / 4 * 8 + lane() / 4);
  }
  return split_halves(entries[0], entries[1]);
}

// Packs tile `part` of M, and tells whether this lane's entries are within kLargestOfM.
__forceinline__ bool pack_m(PackedTiles<2>& to, int part, const Factors<float>& f, const float (&unscales)[kWidth]) {
  float left[2][2][4] = {};  // -inverse(S R) inverse(L')
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    float entries[2][4];
#pragma unroll
    for (int e = 0; e < 8; ++e) {
      const int i = part * kTileRows + lane() / 4 + e / 2 % 2 * 8, j = 16 * k + e / 4 * 8 + lane() % 4 * 2 + e % 2;
      const float above = f.r[j][i], on_diagonal = f.r_inverse[i];
      entries[e / 4][e % 4] = (i < j ? above : i == j ? on_diagonal : 0) * f.sign[j] * (-kPackedScale * unscales[i]);
    }
    const Halves r_inverse = split_halves(entries[0], entries[1]);
#pragma unroll
    for (int half = k; half < 2; ++half) {
      mma<true>(left[half], r_inverse, right_operand(k, half, [&](int i, int j) {
                  const float above = f.u[j][i];
                  return k < half || i < j ? above : i == j;
                }));
    }
  }

  bool small = true;
  float m[2][2][4] = {};
#pragma unroll
  for (int k = 1; k >= 0; --k) {
#pragma unroll
    for (int half = k; half >= 0; --half) {
      mma<true>(m[half], split_halves(left[k][0], left[k][1]), right_operand(k, half, [&](int i, int j) {
                  const float below = -f.columns[i][j];
                  return (k > half || i > j ? below : i == j) * f.u_inverse[i] * unscales[j];
                }));
    }
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    pack_sums(to, part, half, m[half]);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      small &= fabsf(m[half][0][i]) <= kLargestOfM * kPackedScale && fabsf(m[half][1][i]) <= kLargestOfM * kPackedScale;
    }
  }
  return small;
}

// Factors the top square, and packs Y and M in the places of V and T. `sums` is from sum_quick_gram(). Every warp of
// the team gets the same answer, and if that is true, finish_quickly() must follow.
template <typename Team>
__forceinline__ bool factor_quickly(const Panel<Team>& panel, const GramProducts<float>& sums,
                                    GramMemory<Team::kWarps, float>& memory, GramOffer<float>& offer, ScalesOfY& y,
                                    const Mailbox<Team>& mailbox) {
  const int own = panel.top_tile / 2, first = panel.rows.first, first_row = panel.first_row(first);
  if (panel.has_top()) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = RegisterTile::row(i), column = RegisterTile::first_column();
      Vector<float, 4> entries = load<4>(&panel.tile(first).at(row, column));
#pragma unroll
      for (int c = 0; c < 4; ++c) entries[c] = rounded_to_half(entries[c]);
      store(&offer.top[first_row + row][column], entries);
    }
  }
  offer_gram<Team>(sums, memory, offer);

  Factors<float>& f = memory.factors;
  gather_offers(panel, f, offer, [&](float squared_norm) { y.set(fmaxf(squared_norm, 1)); });
  factor_squares(f, [&](int helper) { pack_below(panel, y.scales, mailbox, helper); });

  bool safe = true;
  const int part = uniform(panel.tile_of_t());
  if (part >= 0) safe = pack_m(mailbox.t(own), part, f, y.unscales);
  if (part == -1) safe = has_small_growth(f, f.squared_norms[lane()]);
  if (panel.has_top()) {
    mailbox.v(own).pack(first, panel.tile(first), [&](float x, int half, int i) {
      const int row = first_row + packed_row(), column = packed_column(half, i);
      const float of_r = f.sign[row] * f.r[row][column];
      return (rounded_to_half(x) - (row <= column ? of_r : 0)) * y.scales[column];
    });
  }
  if (uniform(__syncthreads_or(!safe)) == 0) return true;
  Team::sync();  // a peer may still be reading the offer, which the next method will replace
  return false;
}

// Leaves R and V in the panel's place, and tau.
template <typename Team>
__forceinline__ void finish_quickly(const Panel<Team>& panel, const Factors<float>& f) {
  Halves u_inverse[3];  // top left, top right, bottom right, in the order of quad_of()
#pragma unroll
  for (int block = 0; block < 3; ++block) {
    float entries[2][4];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int row = block / 2 * 16 + lane() % 4 * 4 + i % 4;
      const int column = (block + 1) / 2 * 16 + lane() / 8 * 4 + i / 4 * 2 + lane() / 4 % 2;
      const float above = -f.columns[column][row];
      entries[i / 4][i % 4] = (row < column ? above : row == column) * f.u_inverse[column];
    }
    u_inverse[block] = split_halves(entries[0], entries[1], kInverseScale);
  }

  for (int slot = panel.rows.first + panel.has_top(); slot < panel.rows.end; ++slot) {
    Halves p[2];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Vector<float, 4> entries = load<4>(quad_of(panel.tile(slot), i / 2, i % 2));
      p[i / 2].high[i % 2] = pack_halves(entries[0], entries[1]);
      p[i / 2].high[i % 2 + 2] = pack_halves(entries[2], entries[3]);
    }
    float v[2][2][4] = {};
#pragma unroll
    for (int block = 0; block < 3; ++block) mma<false>(v[(block + 1) / 2], p[block / 2], {u_inverse[block].low});
#pragma unroll
    for (int block = 0; block < 3; ++block) mma<false>(v[(block + 1) / 2], p[block / 2], u_inverse[block]);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      Vector<float, 4> entries;
#pragma unroll
      for (int c = 0; c < 4; ++c) entries[c] = v[i / 2][c / 2][i % 2 * 2 + c % 2] * (1 / kInverseScale);
      store(quad_of(panel.tile(slot), i / 2, i % 2), entries);
    }
  }
  if (panel.has_top()) write_top(panel, panel.rows.first, f);
  if (warp() == 0) write_tau(panel.result, f);
  __syncwarp();
}
