// Factors a panel P in two passes over its rows, with no reduction for each column.
//
// The first pass sums P'P in FP64, and elimination.cuh turns that into R, L and U. Then S R is Householder's R, L is
// the top square of V, the rest of V is P inverse(U), and T = -U inverse(S R) inverse(L'). The error grows as the
// square of inverse(U), so that is measured, and a panel where it is too large is left untouched.
#pragma once

#include <hone/mma.cuh>

#include "strips/elimination.cuh"
#include "strips/panel.cuh"

// Each lane has four columns, and a product is of two of them with one. Symmetry gives the rest.
template <typename Real>
struct GramProducts {
  static constexpr bool kPaired = sizeof(Real) == 4;  // in FP16 the two are {0, 1} or {2, 3}, which takes one more
  static constexpr int kCount = kPaired ? 6 : 5;

  // The tables have a digit for each product, from right to left.
  static constexpr int left(int p, int i) {
    return (kPaired ? (i == 0 ? 0x220000 : 0x331111) : (i == 0 ? 0x01020 : 0x22131)) >> 4 * p & 3;
  }
  static constexpr int right(int p) { return (kPaired ? 0x323210 : 0x21330) >> 4 * p & 3; }
  static constexpr bool lacks_mirror(int left, int right) { return kPaired ? left < 2 && right >= 2 : left != right; }

  Real sums[kCount][4] = {};
};

template <int kWarps, typename Real>
union GramMemory {
  Vector<Real, 2> partial[kWarps][2 * GramProducts<Real>::kCount][32];
  Factors<Real> factors;
};

// What a block offers to its team.
template <typename Real>
struct GramOffer {
  Real gram[kWidth][kWidth + 1];
  float top[kWidth][kWidth];
};

// Adds up the products of a block's warps, and meets the team.
template <typename Team, typename Real>
__forceinline__ void offer_gram(const GramProducts<Real>& mine, GramMemory<Team::kWarps, Real>& memory,
                                GramOffer<Real>& offer) {
#pragma unroll
  for (int i = 0; i < 2 * GramProducts<Real>::kCount; ++i) {
    memory.partial[warp()][i][lane()] = {mine.sums[i / 2][i % 2 * 2], mine.sums[i / 2][i % 2 * 2 + 1]};
  }
  __syncthreads();

#pragma unroll
  for (int first = 0; first < 2 * GramProducts<Real>::kCount; first += Team::kWarps) {
    const int i = first + warp();
    if (i >= 2 * GramProducts<Real>::kCount) break;
    Vector<Real, 2> total = {};
#pragma unroll
    for (int other = 0; other < Team::kWarps; ++other) {
      const Vector<Real, 2> part = memory.partial[other][i][lane()];
      total = {total[0] + part[0], total[1] + part[1]};
    }
    const int left = mine.left(i / 2, i % 2), right = mine.right(i / 2);
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      const int row = lane() / 4 * 4 + left, column = lane() % 4 * 8 + 4 * e + right;
      offer.gram[row][column] = total[e];
      if (mine.lacks_mirror(left, right)) offer.gram[column][row] = total[e];
    }
  }
  Team::sync();
}

// 16 rows of 32 columns in FP64. Entry [b][i] of lane 4g + t is in row g + i / 2 * 8 and column 8b + 2t + i % 2.
struct DoubleTile {
  double values[4][4];

  static __forceinline__ int row(int i) { return lane() / 4 + i / 2 * 8; }
  static __forceinline__ int column(int b, int i) { return 8 * b + lane() % 4 * 2 + i % 2; }
};

enum class Side { upper, lower };

// A triangular matrix, as the right operand of a product with a DoubleTile.
template <Side kSide>
struct Triangle {
  double values[4][4][2];  // [block of columns][block of rows]

  // inside(row, column) may read any place of the square, but counts only on the triangle's side of the diagonal.
  template <typename Inside, typename Diagonal>
  __forceinline__ Triangle(Inside inside, Diagonal diagonal) {
    each([&](int b, int k, int e) {
      const int row = DoubleTile::column(k, e), column = 8 * b + lane() / 4;
      const double entry = inside(row, column), on_diagonal = diagonal(column);
      values[b][k][e] = k != b || is_inside(row, column) ? entry : row == column ? on_diagonal : 0;
    });
  }

  static constexpr bool is_inside(int row, int column) { return kSide == Side::upper ? row < column : row > column; }

  template <typename Visit>
  static __forceinline__ void each(Visit visit) {
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      if (!is_inside(i % 4, i / 8)) visit(i % 4, i / 8, i / 4 % 2);
    }
  }
};

using Upper = Triangle<Side::upper>;
using Lower = Triangle<Side::lower>;

template <Side kSide>
__forceinline__ DoubleTile operator*(const DoubleTile& left, const Triangle<kSide>& right) {
  DoubleTile product = {};
  right.each([&](int b, int k, int e) {
    mma_f64(product.values[b], left.values[k][e], left.values[k][2 + e], right.values[b][k][e]);
  });
  return product;
}

__forceinline__ DoubleTile widen(SharedTile& from) {
  DoubleTile tile;
#pragma unroll
  for (int b = 0; b < 4; ++b) {
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      const Vector<float, 2> pair = load<2>(&from.at(DoubleTile::row(i), DoubleTile::column(b, i)));
      tile.values[b][i] = pair[0], tile.values[b][i + 1] = pair[1];
    }
  }
  return tile;
}

__forceinline__ void narrow(const DoubleTile& tile, SharedTile& to) {
#pragma unroll
  for (int b = 0; b < 4; ++b) {
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      store<2>(&to.at(DoubleTile::row(i), DoubleTile::column(b, i)),
               {static_cast<float>(tile.values[b][i]), static_cast<float>(tile.values[b][i + 1])});
    }
  }
}

// A tile from entry(row, column), for the rows from `first`.
template <typename Entry>
__forceinline__ DoubleTile gather(int first, Entry entry) {
  DoubleTile tile;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    tile.values[i / 4][i % 4] = entry(first + DoubleTile::row(i % 4), DoubleTile::column(i / 4, i % 4));
  }
  return tile;
}

// Whether each column of inverse(U), its rows weighted by the norms of P's columns, sums to at most `limit`.
__forceinline__ bool is_tame(const Upper& u_inverse, double own_norm, float limit) {
  double norms[4][2], growth[4] = {};
#pragma unroll
  for (int i = 0; i < 8; ++i) norms[i / 2][i % 2] = __shfl_sync(kFullWarp, own_norm, DoubleTile::column(i / 2, i));
  Upper::each([&](int b, int k, int e) { growth[b] += norms[k][e] * fabs(u_inverse.values[b][k][e]); });
  bool tame = true;  // a breakdown gives NaN, which fails too
#pragma unroll
  for (int b = 0; b < 4; ++b) tame &= warp_reduce<4>(static_cast<float>(growth[b])) <= limit;
  return __all_sync(kFullWarp, tame);
}

// Loads what the team's blocks offer, with load_squares().
template <typename Team, typename Real, typename WithNorm>
__forceinline__ void gather_offers(const Panel<Team>& panel, Factors<Real>& f, const GramOffer<Real>& offer,
                                   WithNorm with_norm) {
  const auto gram = [&](int row) {
    Real total = Team::in_block(offer, 0).gram[row][lane()];
#pragma unroll
    for (int rank = 1; rank < Team::kBlocks; ++rank) total += Team::in_block(offer, rank).gram[row][lane()];
    return total;
  };
  const auto top = [&](int row) { return Team::in_block(offer, Team::rank_of(panel.top_tile)).top[row][lane()]; };
  load_squares<Team::kWarps>(f, gram, top, with_norm);
}

constexpr double kTauRounding = 0x1p-44;  // far above the error of a panel's first tau

template <typename Real>
__forceinline__ Real own_tau(const Factors<Real>& f) {
  return fabs(f.u[lane()][lane()]) * f.r_inverse[lane()];
}

// The elimination gives a column with nothing to zero tau = 2, and so turns its row's sign, where LAPACK has tau = 0.
// In the matrix's last row that is undone. This tells whether no other column is such. It cannot miss a panel's first
// column, and so it finds every panel that a triangular start of A reaches. Those are then factored plainly.
template <typename Team>
__forceinline__ bool has_true_signs(const Panel<Team>& panel, const Factors<double>& f) {
  return __all_sync(kFullWarp, lane() >= panel.last_row || own_tau(f) < 2 - kTauRounding);
}

// Writes R and L to a slot in the top square.
template <typename Team, typename Real>
__forceinline__ void write_top(const Panel<Team>& panel, int slot, const Factors<Real>& f) {
  const auto entry = [&](int i, int j) {
    const Real sign = kStrict && i == panel.last_row ? -f.sign[i] : f.sign[i];
    return (i > j ? f.columns[j][i] : f.r[i][j]) * (i > j ? f.u_inverse[j] : sign);
  };
  narrow(gather(panel.first_row(slot), entry), panel.tile(slot));
}

template <typename Real>
__forceinline__ void write_tau(PanelResult& result, const Factors<Real>& f) {
  result.tau[lane()] = static_cast<float>(own_tau(f));
}

// Writes a tile of T, for the first so many `reflectors`.
__forceinline__ void write_t(PanelResult& result, int part, const Factors<double>& f, int reflectors) {
  const DoubleTile u = gather(part * kTileRows, [&](int i, int j) { return i <= j ? f.u[i][j] : 0; });
  const Upper r_inverse([&](int i, int j) { return -f.r[j][i] * f.sign[j]; },
                        [&](int j) { return -f.r_inverse[j] * f.sign[j]; });
  const Upper l_inverse([&](int i, int j) { return f.u[j][i]; }, [](int) { return 1.0; });
  DoubleTile t = u * r_inverse * l_inverse;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    if (reflectors < kWidth && DoubleTile::column(i / 4, i % 4) >= reflectors) t.values[i / 4][i % 4] = 0;
  }
  narrow(t, result.t[part]);
}

// The first pass, up to the team's meeting. gather_offers() and factor_squares() must follow. With kOfV, the panel is
// factored already, and this sums V'V.
template <bool kOfV = false, typename Team>
__forceinline__ void sum_gram(const Panel<Team>& panel, GramMemory<Team::kWarps, double>& memory,
                              GramOffer<double>& offer) {
  GramProducts<double> mine;
  for (int slot = panel.rows.first; slot < panel.rows.end; ++slot) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = RegisterTile::row(i), column = RegisterTile::first_column();
      Vector<float, 4> entries = load<4>(&panel.tile(slot).at(row, column));
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        if (kOfV && panel.first_row(slot) + row <= column + c) entries[c] = panel.first_row(slot) + row == column + c;
      }
      if (panel.first_row(slot) < kWidth) store(&offer.top[panel.first_row(slot) + row][column], entries);
      const double x[4] = {entries[0], entries[1], entries[2], entries[3]};
#pragma unroll
      for (int p = 0; p < GramProducts<double>::kCount; ++p) {
        mma_f64(mine.sums[p], x[mine.left(p, 0)], x[mine.left(p, 1)], x[mine.right(p)]);
      }
    }
  }
  offer_gram<Team>(mine, memory, offer);
}

// The second pass. It calls finished(slot) for each of the warp's tiles, or else the whole team gets false.
template <Kept kKept, typename Team, typename Finished>
__forceinline__ bool finish_by_gram(const Panel<Team>& panel, const Factors<double>& f, float growth_limit,
                                    bool wants_t, Finished finished) {
  const double squared_norm = f.squared_norms[lane()];
  const Upper u_inverse([&](int i, int j) { return -f.columns[j][i] * f.u_inverse[j]; },
                        [&](int j) { return f.u_inverse[j]; });
  if (!is_tame(u_inverse, squared_norm * reciprocal_root(squared_norm), growth_limit)) return false;
  if (kStrict && !has_true_signs(panel, f)) return false;

  for (int slot = panel.rows.first; slot < panel.rows.end; ++slot) {
    if (panel.first_row(slot) >= kWidth) {
      narrow(widen(panel.tile(slot)) * u_inverse, panel.tile(slot));
    } else {
      write_top(panel, slot, f);
    }
    __syncwarp();
    finished(slot);
  }
  const int reflectors = kKept == Kept::triangle ? panel.last_row : kWidth;
  if (const int part = panel.tile_of_t(); part >= 0 && wants_t) write_t(panel.result, part, f, reflectors);
  if (warp() == 0) write_tau(panel.result, f);
  __syncwarp();
  return true;
}
