// The panel warps of the blocked kernel, in which thread r has row r, in FP32. The warp that has a panel's diagonal
// tile, the pivot warp, factors it. Those below follow by substitution, half a panel behind.
#pragma once

#include <hone/approximate.cuh>
#include <hone/mma_f16.cuh>

#include "small/layout.cuh"

namespace small_cholesky {

// One row's entries in one panel.
struct PanelRow {
  float x[kPanel];

  __forceinline__ void read(float* const (&pieces)[4], int offset) {
#pragma unroll
    for (int piece = 0; piece < 4; ++piece) {
      const Quad quad = load<4>(pieces[piece] + offset);
#pragma unroll
      for (int i = 0; i < 4; ++i) x[4 * piece + i] = quad[i];
    }
  }

  // Takes x[j] times a column of the diagonal tile from the entries from `first` on.
  __forceinline__ void subtract(int j, const float* column, int first) {
#pragma unroll
    for (int c = 0; c < kPanel; c += 4) {
      if (c + 3 < first) continue;
      const Quad quad = load<4>(column + c);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (c + i >= first) x[c + i] = fmaf(-x[j], quad[i], x[c + i]);
      }
    }
  }

  // For the pivot warp, whose lanes from `top` on have the rows of the diagonal `tile`. It leaves zeros on and above
  // the diagonal, and gives those lanes their pivots. Every lane works out the next pivot for itself, from values that
  // it was sent a step earlier, so no shuffle lies between two pivots.
  __forceinline__ void factor(const float* tile, Columns& columns, int lane, int top, int threads, float& own_pivot) {
    const int place = lane - top;
    float diagonal = tile[piece_at(lane % kPanel, lane / 4 % 4) + lane % 4];
    float squares = 0;  // yet to be taken from the diagonal: eight at a time, so that small ones are not lost
    float pivot = tile[0], next_entry = tile[piece_at(1, 0)], next_diagonal = tile[piece_at(1, 0) + 1];
#pragma unroll
    for (int j = 0; j < kPanel; ++j) {
      const float inverse_root = quick_inverse_root(pivot), below = next_entry * inverse_root;
      const float entry = x[j] * inverse_root;
      if (place >= j) own_pivot = pivot;
      pivot = fmaf(-below, below, next_diagonal);
      columns[j][lane] = place > j ? entry : inverse_root;
      x[j] = place > j ? entry : 0;
      if (j + 1 < kPanel) x[j + 1] = fmaf(-entry, below, x[j + 1]);
      if (j + 2 < kPanel) {
        squares = fmaf(entry, entry, squares);
        next_entry = __shfl_sync(kFullWarp, x[j + 1], top + j + 2);
        next_diagonal = __shfl_sync(kFullWarp, diagonal - squares, top + j + 2);
        if (j == kPanel / 2 - 1) diagonal -= squares, squares = 0;
        __syncwarp();
        subtract(j, columns[j] + top, j + 2);
      }
      if (j == kPanel / 2 - 1) barrier_arrive(kHalfFactored, threads);
    }
    barrier_arrive(kFactored, threads);
  }

  // For the warps below: substitution with half of the diagonal tile's columns.
  __forceinline__ void solve_half(const Columns& columns, int top, int first) {
#pragma unroll
    for (int j = first; j < first + kPanel / 2; ++j) {
#pragma unroll
      for (int c = 0; c < kPanel; c += 4) {
        if (c + 3 < j) continue;
        const Quad quad = load<4>(columns[j] + top + c);
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          if (c + i == j) x[j] *= quad[i];
          if (c + i > j) x[c + i] = fmaf(-x[j], quad[i], x[c + i]);
        }
      }
    }
  }

  // Leaves the row as an operand for the updating warps.
  __forceinline__ void share(float* const (&pieces)[4], int offset) const {
#pragma unroll
    for (int piece = 0; piece < 2; ++piece) {
      const float* v = x + 8 * piece;
      const Halves halves = split_halves({v[0], v[1], v[2], v[3]}, {v[4], v[5], v[6], v[7]});
      store(reinterpret_cast<uint32_t*>(pieces[piece] + offset), halves.high);
      store(reinterpret_cast<uint32_t*>(pieces[piece + 2] + offset), halves.low);
    }
  }

  __forceinline__ void stage(float* const (&pieces)[4], int offset, float unscale) const {
#pragma unroll
    for (int piece = 0; piece < 4; ++piece) {
      const float* v = x + 4 * piece;
      store(pieces[piece] + offset, Quad{v[0] * unscale, v[1] * unscale, v[2] * unscale, v[3] * unscale});
    }
  }
};

// The root of a normal number, with one of Newton's steps.
__forceinline__ float refined_root(float x) {
  const float inverse_root = quick_inverse_root(x), guess = x * inverse_root;
  return fmaf(fmaf(-guess, guess, x), 0.5f * inverse_root, guess);
}

// A warp's 32 rows of L in global memory.
template <bool kFull>
struct Output {
  float* l;
  int n, warp, lane;

  __forceinline__ void put(float* to, int row, int column, const Quad& quad) const {
    if constexpr (kFull) {
      store(to, quad);
    } else if (row < n) {
      store(to, quad, n - column, n % 4 == 0);
    }
  }

  __forceinline__ void write_panel(int p, const float* outgoing) const {
    const int row = 32 * warp + lane / 4, column = p * kPanel + lane % 4 * 4;
    float* to = held_global(l + (row * n + column));
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 32; i += 8)
      put(to + i * n, row + i, column, load<4>(outgoing + i / 16 * kTile + piece_at(i % 16 + lane / 4, lane % 4)));
    __syncwarp();
  }

  // Those to the right of the warp's last panel.
  __forceinline__ void write_zeros() const {
    const int row = 32 * warp + lane / 8;
#pragma unroll 1
    for (int column = 32 * (warp + 1) + lane % 8 * 4; column < n; column += 32) {
      float* to = held_global(l + (row * n + column));
#pragma unroll
      for (int i = 0; i < 32; i += 4) put(to + i * n, row + i, column, Quad{});
    }
  }
};

// Takes a warp's rows through the panels up to their diagonal, and returns the pivot of the lane's row.
template <int kRows, bool kFull>
__forceinline__ float run_panel_warp(Workspace<kRows>& space, const Output<kFull>& output, float unscale) {
  const int n = output.n, warp = output.warp, lane = output.lane, own_tile = 2 * warp + lane / kPanel;
  float* outgoing = space.tiles + tile_at(kRows / kPanel, 2 * warp);
  const int to_outgoing = tile_at(kRows / kPanel, own_tile) - tile_at(own_tile, 0);
  float* pieces[4];
#pragma unroll
  for (int piece = 0; piece < 4; ++piece)
    pieces[piece] = held_shared(space.tiles + tile_at(own_tile, 0) + piece_at(lane % kPanel, piece));

  float pivot = 1;
#pragma unroll 1
  for (int p = 0; p / 2 <= warp && p * kPanel < n; ++p) {
    const int top = p % 2 * kPanel, threads = panel_threads(kRows, p);
    PanelRow row;
    if (warp == p / 2) {
      HONE_PHASE("factor");
      const float* tile = held_shared(space.tiles + tile_at(p, p));
      barrier_sync(kUpdated, kRows + 32);
      row.read(pieces, p * kTile);  // rows above the diagonal tile read a finished tile, and make zeros of it
      row.factor(tile, space.columns, lane, top, threads, pivot);
    } else {
      HONE_PHASE("solve");
      barrier_sync(kHalfFactored, threads);
      row.read(pieces, p * kTile);
      row.solve_half(space.columns, top, 0);
      barrier_sync(kFactored, threads);
      row.solve_half(space.columns, top, kPanel / 2);
    }
    if (own_tile > p) row.share(pieces, p * kTile);
    if ((p + 1) * kPanel < n) barrier_arrive(kSolved, kRows + threads);

    HONE_PHASE("write");
    const float root = refined_root(pivot) * unscale;
    row.stage(pieces, to_outgoing, unscale);
    if (own_tile == p) outgoing[piece_at(lane, lane / 4 % 4) + lane % 4] = root;
    output.write_panel(p, outgoing);
  }
  return pivot;
}

}  // namespace small_cholesky
