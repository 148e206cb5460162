// The kernel that reduces a range of rows to tridiagonal form, with one sweep over the tiles for each row.
//
// When m rows are live, x is row m, and its pivot is entry p = m - 1. The reflector's vector is u = x - beta e[p], so
// A u = A x - beta A e[p]. The sweep therefore needs neither beta nor a norm: it gives A x and row p of A, and all the
// scalars follow from one round of sums. Row p, once updated, is the next x. The first step has x = 0.
#pragma once

#include <hone/approximate.cuh>
#include <hone/math.cuh>
#include <hone/opaque.cuh>
#include <hone/reduce.cuh>

#include "divide/pack.cuh"
#include "divide/team.cuh"

namespace divide {

// The matrix is scaled so that its largest entry is at least 1. A row with less than this beyond its pivot stays.
constexpr float kNegligibleSquares = 0x1p-64f;

// A block's tiles. The first, which live longest, are in registers, and the next in shared memory. Only a grid team may
// have more, which stay in global memory.
template <int kCluster, int kWarps, int kHeld>
struct OwnTiles {
  static constexpr int kInRegisters = kWarps * kHeld;

  HeldTile held[kHeld];
  StoredTile *shared, *global;
  int on_chip, warp;

  __forceinline__ StoredTile& home(int i) const { return global[Team<kCluster>::own(i)]; }

  // These call visit(tile, i) for the warp's tiles among the block's first `count`.
  template <typename Visit>
  __forceinline__ void visit_held(int count, Visit visit) {
#pragma unroll
    for (int j = 0; j < kHeld; ++j) {
      const int i = j * kWarps + warp;
      if (i < count) visit(held[j], i);
    }
  }

  template <typename Visit>
  __forceinline__ void visit_shared(int count, Visit visit) {
#pragma unroll 1
    for (int i = kInRegisters + warp; i < min(count, on_chip); i += kWarps) visit(shared[i - kInRegisters], i);
  }

  template <typename Visit>
  __forceinline__ void visit_global(int count, Visit visit) {
    if constexpr (kCluster == kGridTeam) {
#pragma unroll 1
      for (int i = on_chip + warp; i < count; i += kWarps) visit(home(i), i);
    }
  }
};

// Sweeps a tile and posts what its two bands need. A diagonal tile counts half from each side, so that the rounding
// errors that make it asymmetric cancel.
template <int kCluster, typename AnyTile>
__forceinline__ void sweep_and_post(const Team<kCluster>& team, AnyTile& tile, Place place, const BandVectors* vectors,
                                    unsigned pivot) {
  const TileSums sums = sweep_tile(tile, vectors[place.row], vectors[place.column]);
  const float weight = place.row == place.column ? 0.5f : 1;
  team.post(place.row, place.column + 1, summed_row(), Vector<float, 1>{weight * sums.row});
  team.post(place.column, place.row + 2, summed_column(), Vector<float, 1>{weight * sums.column});
  if (kSide * place.row + first_row() == pivot / 4 * 4) {
#pragma unroll
    for (int half = 0; half < 2; ++half) team.post(place.column, 0, first_column(half), tile.pick(half, pivot % 4));
  }
}

// The row of its band that a lane of the owner looks after.
__forceinline__ int owned_row() {
  const unsigned lane = thread_from_here() % 32;
  return lane % 8 * 4 + lane / 8;
}

// Entry owned_row() of the sum of `count` slots. A lane has kAhead loads under way.
template <int kAhead>
__forceinline__ float add_slots(const Slot* slots, int count) {
  Quad total = {};
  int first = 0;
#pragma unroll 1
  do {
    Quad part = {};
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      const int slot = first + 4 * i + lane_index() / 8;
      const Quad quad = slot < count ? load<4>(slots[slot].entries + lane_index() % 8 * 4) : Quad{};
      for (int j = 0; j < 4; ++j) part[j] = i == 0 ? quad[j] : part[j] + quad[j];
    }
    for (int j = 0; j < 4; ++j) total[j] += part[j];
    first += 4 * kAhead;
  } while (first < count);
  return fold_quad<4, 3>(total);
}

// The sum of all live bands' dots, in every lane. Each group of kLanes lanes adds them all.
template <int kLanes>
__forceinline__ Pair add_dots(const BandTotals* totals, int count) {
  Pair total = {};
  int first = 0;
#pragma unroll 1
  do {
    Pair shares[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int band = first + kLanes * i + threadIdx.x % kLanes;
      shares[i] = band < count ? totals[band].dots : Pair{};
    }
    for (int j = 0; j < 2; ++j) total[j] += (shares[0][j] + shares[1][j]) + (shares[2][j] + shares[3][j]);
    first += 4 * kLanes;
  } while (first < count);
  return {warp_reduce<kLanes>(total[0]), warp_reduce<kLanes>(total[1])};
}

// A diagonal entry can be as large as the matrix's norm through all of its 2 n roundings. The band's owner repeats them
// on a copy, and keeps what they lose.
struct DiagonalEntry {
  float rounded, lost;

  __forceinline__ void update(float v, float w) {
    const float before = rounded;
    rounded = updated_entry(before, v, w, v, w);
    lost += fmaf(-2 * v, w, before - rounded);
  }
};

// H = I - tau u u', and H A H = A - u w' - w u'. Where there is nothing to reflect, tau and w are zero.
struct Reflection {
  float beta, tau, pivot_u, pivot_w, shift;

  // `at_pivot` and `dots` are as in BandTotals.
  __forceinline__ Reflection(float pivot_x, Pair at_pivot, Pair dots) {
    const bool reflects = dots[1] > kNegligibleSquares;
    const float squares = reflects ? fmaf(pivot_x, pivot_x, dots[1]) : 1;
    const float inverse_root = quick_inverse_root(squares), root = squares * inverse_root;
    const float norm = fmaf(fmaf(-root, root, squares), 0.5f * inverse_root, root);
    const float half_length = fmaf(norm, fabsf(pivot_x), squares), inverse = quick_inverse(half_length);
    beta = reflects ? -copysignf(norm, pivot_x) : pivot_x;
    tau = reflects ? fmaf(fmaf(-half_length, inverse, 1), inverse, inverse) : 0;
    pivot_u = pivot_x - beta;
    const float form = fmaf(beta, fmaf(beta, at_pivot[1], -2 * at_pivot[0]), dots[0]);  // u'A u
    shift = 0.5f * tau * (tau * form);
    pivot_w = w(pivot_u, at_pivot);
  }

  __forceinline__ float w(float u, Pair totals) const {
    return fmaf(-shift, u, tau * fmaf(-beta, totals[1], totals[0]));
  }

  // The power of two that gives u the length that Reflectors promises.
  __forceinline__ float output_scale() const { return tau == 0 ? 0 : kUnit * normalizer(fabsf(pivot_u)).scale; }
};

// Returns the power of two that scales a packed matrix. `factor` gets its inverse, or NaN.
__forceinline__ float choose_scale(const float* largest, int count, float* factor) {
  float size = 0;
  for (int i = lane_index(); i < count; i += 32) size = fmaxf(size, largest[i]);
  size = warp_reduce(size, Max());
  const PowerOfTwo power = normalizer(size);
  if (threadIdx.x == 0 && blockIdx.x == 0) *factor = isfinite(size) ? power.unscale : NAN;
  return power.scale;
}

// Takes the live rows from `from` down to `to`, which is a multiple of 32. The grid is teams' blocks by matrices, from
// the `first` on. A team has at least as many warps as live bands.
template <int kCluster, int kWarps, int kHeld>
__global__ void __launch_bounds__(32 * kWarps, kHeld <= 2 ? 16 / kWarps : 1)
    reduce_rows(StoredTile* tiles, const float* largest, CarriedBand* carried, char* exchanges, int* arrivals,
                float* reflectors, float* diagonal, float* beside, float* factor, int n, int first, int from, int to,
                int shared_tiles) {
  using Crew = Team<kCluster>;
  constexpr int kThreads = 32 * kWarps, kSlotsAhead = kCluster == kGridTeam ? 8 : 4;
  constexpr int kDotLanes = kCluster == kGridTeam ? 32 : kCluster > 2 ? 8 : 4;
  HONE_PHASE("load");
  const int64_t matrix = first + blockIdx.y;
  const int bands = bands_of(from), all_tiles = tiles_in(bands_of(n)), warp = uniform_warp();
  const TeamLayout layout(kCluster, Crew::size(), bands);
  Crew team(layout, bands, exchanges, arrivals + matrix);
  char* const memory = dynamic_shared<char>();
  auto* const vectors = reinterpret_cast<BandVectors*>(memory + TeamLayout::kVectors);
  auto* const places = reinterpret_cast<Place*>(memory + layout.places);
  carried += matrix * bands_of(n), reflectors += matrix * square_entries(n);
  diagonal += matrix * n, beside += matrix * n;
  const bool writes = Crew::rank() == Crew::size() - 1;

  OwnTiles<kCluster, kWarps, kHeld> own;
  own.shared = reinterpret_cast<StoredTile*>(memory + layout.tiles);
  own.global = tiles + matrix * all_tiles;
  own.on_chip = own.kInRegisters + shared_tiles, own.warp = warp;
  const float scale = from == n ? choose_scale(largest + matrix * all_tiles, all_tiles, factor + matrix) : 1;
  const int loaded = Crew::share_of(tiles_in(bands));
  const auto load_own = [&](auto& tile, int i) { copy_tile(tile, own.home(i), scale); };
  own.visit_shared(loaded, load_own);
  own.visit_global(loaded, load_own);
  own.visit_held(loaded, load_own);
  for (int i = threadIdx.x; i < loaded; i += kThreads) places[i] = place_of(Crew::own(i));
  const auto copy_vectors = [](BandVectors& target, const BandVectors& source) {
    const int lane = lane_index();
    target.v[lane] = source.v[lane], target.w[lane] = source.w[lane], target.x[lane] = source.x[lane];
  };
  for (int band = warp; band < bands; band += kWarps) copy_vectors(vectors[band], carried[band].vectors);
  const int own_band = Crew::own(warp);
  DiagonalEntry entry = {};
  if (own_band < bands) entry = {scale * carried[own_band].diagonal[owned_row()], carried[own_band].lost[owned_row()]};
  team.meet();

  for (int pivot = from - 1; pivot >= to; --pivot) {
    HONE_PHASE("sweep");
    const int pivot_band = pivot >> 5, pivot_row = pivot & 31;
    const int live_bands = pivot_band + 1, live = Crew::share_of(tiles_in(live_bands));
    team.begin_step(live_bands);
    const auto sweep = [&](auto& tile, int i) { sweep_and_post(team, tile, places[i], vectors, pivot); };
    // Tiles in registers need mostly arithmetic and the others mostly bandwidth, so warps take them in opposite orders.
#pragma unroll 1
    for (int turn = 0; turn < 2; ++turn) {
      if (turn == warp / 4 % 2) {
        own.visit_held(live, sweep);
      } else {
        own.visit_global(live, sweep);
        own.visit_shared(live, sweep);
      }
    }

    HONE_PHASE("add posts");
    const bool owns = own_band < live_bands;
    const float pivot_x = vectors[pivot_band].x[pivot_row];
    const int own_row = owned_row();
    if (owns) entry.update(vectors[own_band].v[own_row], vectors[own_band].w[own_row]);
    team.wait_for_posts(owns);
    if (owns) {
      const Slot* inbox = team.inbox(own_band);
      const bool is_pivot = kSide * own_band + own_row == pivot;
      const float x = vectors[own_band].x[own_row], edge = inbox[0].entries[own_row] + (is_pivot ? entry.lost : 0);
      const float y = fmaf(entry.lost, x, add_slots<kSlotsAhead>(inbox + 1, live_bands + 1));
      team.publish(own_band, own_row, {y, edge}, {warp_reduce(x * y), warp_reduce(is_pivot ? 0 : x * x)});
    }

    HONE_PHASE("reflect");
    team.wait_for_totals();
    if (warp < live_bands) {
      const BandTotals* totals = team.totals();
      const int lane = lane_index();
      const Pair at_pivot = totals[pivot_band].rows[pivot_row];
      Pair at_row = totals[warp].rows[lane];
      const Reflection h(pivot_x, at_pivot, add_dots<kDotLanes>(totals, live_bands));
#pragma unroll 1
      for (int band = warp; band < live_bands; band += kWarps) {
        const Pair at = at_row;
        if (kCluster != 1 && band + kWarps < live_bands) at_row = totals[band + kWarps].rows[lane];
        const int row = kSide * band + lane;
        BandVectors& next = vectors[band];
        const float u = row == pivot ? h.pivot_u : next.x[lane], w = row <= pivot ? h.w(u, at) : 0;
        const float updated = updated_entry(at[1], h.pivot_u, h.pivot_w, u, w);
        next.v[lane] = u, next.w[lane] = w, next.x[lane] = row < pivot ? updated : 0;
        if (writes) reflectors[pivot * row_stride(n) + row] = h.output_scale() * u;
        if (writes && row == pivot) diagonal[pivot] = updated, beside[pivot] = h.beta;
        if (kCluster == 1) break;
      }
    }
    team.end_step();
  }

  HONE_PHASE("hand over");
  const int left = to / kSide;
  const auto store_own = [&](auto& tile, int i) { copy_tile(own.home(i), tile); };
  own.visit_held(Crew::share_of(tiles_in(left)), store_own);
  own.visit_shared(Crew::share_of(tiles_in(left)), store_own);
  if (own_band < left) {
    copy_vectors(carried[own_band].vectors, vectors[own_band]);
    carried[own_band].diagonal[owned_row()] = entry.rounded, carried[own_band].lost[owned_row()] = entry.lost;
  }
  team.meet();
}

}  // namespace divide
