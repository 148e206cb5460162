// What the next strip needs of a panel P, before its V is formed.
//
// With Y = P - S R, and so V = Y inverse(U), I - V T V' is I - Y M Y' for M = -inverse(S R) inverse(L') inverse(U').
// Under the top square Y is P, which is packed during the elimination. Y's columns are scaled to about the size of V's.
//
// Rounding errors in Y and M count times the 2-norm of inverse(U), its rows weighted by the norms of P's columns. That
// is about 1 for most tall panels. It is bounded for each, and any other panel is posted later, as V and T.
#pragma once

#include "strips/gram_panel.cuh"
#include "strips/mailbox.cuh"

// The most that the squares of the weighted inverse(U) may sum to, where the diagonal counts only as far as it passes
// 1. Its 2-norm is then at most 1 + sqrt(kEarlyExcess). Normal entries in m rows give about 1000 / m.
constexpr float kEarlyExcess = 3;

// Of a column of P. Under it, the bound's own arithmetic could leave the range of FP32.
constexpr float kLeastSquaredNorm = 0x1p-40f;

// Of Y's columns as packed, in powers of two.
struct ScalesOfY {
  alignas(16) float scales[kWidth];
  float unscales[kWidth];  // their inverses, times kPackedScale

  // From the squared norm of P's column with this lane's number.
  __forceinline__ void set(float own_squared_norm) {
    const float doubled = 2 * own_squared_norm;
    const PowerOfTwo power = normalizer(doubled * inverse_root_of(doubled));
    scales[lane()] = power.scale * kPackedScale, unscales[lane()] = power.unscale;
  }
};

// Calls visit(tile, its warp's packed tiles, its slot) for a helper's share of the block's tiles under the top square.
template <typename Team, typename Visit>
__forceinline__ void each_tile_below(const Panel<Team>& panel, const Mailbox<Team>& mailbox, int helper, int helpers,
                                     Visit visit) {
  const int first = Team::own_before(panel.top_tile + 2);
#pragma unroll 1
  for (unsigned tile = first + helper; tile < Team::kSlots * Team::kWarps; tile += helpers) {
    const int owner = tile % Team::kWarps, slot = tile / Team::kWarps;
    visit(dynamic_shared<WarpSlots<Team::kSlots>>()[owner].plain[slot], mailbox.v(panel.top_tile / 2, owner), slot);
  }
}

// Packs 16 columns of tile `part` of M from the sums of two products.
__forceinline__ void pack_sums(PackedTiles<2>& to, int part, int half, const float (&sums)[2][4]) {
  const Halves halves = split_halves(sums[0], sums[1]);
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    to.high(part)[half][8 * i + lane() / 4][lane() % 4] = halves.high[i];
    to.low(part)[half][8 * i + lane() / 4][lane() % 4] = halves.low[i];
  }
}

// Packs tile `part` of M.
__forceinline__ void pack_m(PackedTiles<2>& to, int part, const Factors<double>& f, const ScalesOfY& y) {
  const DoubleTile r_inverse = gather(part * kTileRows, [&](int i, int j) {
    const double above = f.r[j][i], on_diagonal = f.r_inverse[i];
    return (i < j ? above : i == j ? on_diagonal : 0) * f.sign[j];
  });
  const Upper l_inverse([&](int i, int j) { return f.u[j][i]; }, [](int) { return 1.0; });
  const Lower u_inverse([&](int i, int j) { return -f.columns[i][j] * f.u_inverse[i]; },
                        [&](int j) { return f.u_inverse[j]; });
  const DoubleTile m = r_inverse * l_inverse * u_inverse;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    float sums[2][4];
#pragma unroll
    for (int e = 0; e < 8; ++e) {
      const int b = 2 * half + e / 4, i = e % 4;
      const float of_row = -kPackedScale * y.unscales[part * kTileRows + DoubleTile::row(i)];
      sums[e / 4][i] = static_cast<float>(m.values[b][i]) * of_row * y.unscales[DoubleTile::column(b, i)];
    }
    pack_sums(to, part, half, sums);
  }
}

// Whether inverse(U) is within kEarlyExcess. A breakdown gives NaN, which fails.
__forceinline__ bool has_small_excess(const Factors<double>& f, float own_squared_norm) {
  float above = 0;  // in the column with this lane's number
#pragma unroll 16
  for (int row = 0; row < kWidth; ++row) {
    const float entry = f.columns[lane()][row], squared_norm = __shfl_sync(kFullWarp, own_squared_norm, row);
    if (row < lane()) above += entry * entry * squared_norm;
  }
  const float weight = f.u_inverse[lane()] * f.u_inverse[lane()];
  const float excess = warp_reduce(above * weight + fmaxf(own_squared_norm * weight - 1, 0));
  return own_squared_norm >= kLeastSquaredNorm && excess <= kEarlyExcess;
}

// Whether a `triangle` may have the panel early. Only V and T can leave out a reflector. And pivots of zero come from
// the likes of permutations, whose V and T are exact, while Y and M would be rounded alike in every column.
template <typename Team>
__forceinline__ bool suits_triangle(const Panel<Team>& panel, const Factors<double>& f) {
  return has_true_signs(panel, f) && panel.last_row >= kWidth && own_tau(f) > 1 + kTauRounding;
}

// Follows sum_gram(). Factors the top square, packs Y and M in the places of V and T, and tells whether they may be
// posted. Every warp of the team gets the same answer.
template <Kept kKept, typename Team>
__forceinline__ bool factor_early(const Panel<Team>& panel, Factors<double>& f, const GramOffer<double>& offer,
                                  ScalesOfY& y, const Mailbox<Team>& mailbox) {
  gather_offers(panel, f, offer, [&](float squared_norm) { y.set(fmaxf(squared_norm, kLeastSquaredNorm)); });
  factor_squares(f, [&](int idle) {
    if (idle % kSchedulers != 0) return;  // this warp would take issue slots from the elimination
    float scales[2][8];
#pragma unroll
    for (int i = 0; i < 16; ++i) scales[i / 8][i % 8] = y.scales[packed_column(i / 8, i % 8)];
    const auto pack = [&](SharedTile& from, PackedTiles<Team::kSlots>& to, int slot) {
      to.pack(slot, from, [&](float x, int half, int i) { return x * scales[half][i]; });
    };
    each_tile_below(panel, mailbox, idle / kSchedulers, Team::kWarps / kSchedulers, pack);
  });

  bool safe = true;
  const int own = panel.top_tile / 2, part = uniform(panel.tile_of_t());
  if (part >= 0) pack_m(mailbox.t(own), part, f, y);
  if (part == -1) safe = has_small_excess(f, f.squared_norms[lane()]);
  if (part == -2) safe = kKept == Kept::triangle ? suits_triangle(panel, f) : has_true_signs(panel, f);
  if (panel.has_top()) {
    const int slot = panel.rows.first, row = panel.first_row(slot) + packed_row();
    mailbox.v(own).pack(slot, panel.tile(slot), [&](float x, int half, int i) {
      const int column = packed_column(half, i);
      const double of_r = f.r[row][column];
      return static_cast<float>(fma(-f.sign[row], row <= column ? of_r : 0, double{x})) * y.scales[column];
    });
  }
  return uniform(__syncthreads_or(!safe)) == 0;
}
