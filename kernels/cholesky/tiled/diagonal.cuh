// The second half of a task on the diagonal. Worker w solves w panels, as below the diagonal, and then factors its
// corner: the square where its strip meets the diagonal. The chain of pivots thus passes from worker to worker.
//
// An entry is only ever computed from its own row and from earlier rows. So whatever a bad row or the upper triangle
// holds, it cannot reach an earlier pivot, and a failed matrix simply runs to its end.
#pragma once

#include <hone/approximate.cuh>

#include "tiled/panels.cuh"

namespace tiled {

enum NamedBarrier { kPivotsReady = 1, kHalvesReady };

// Lane r has row r of a corner. Lane 16 + r has that of the identity, which the same steps turn into the inverse of M'.
struct CornerRow {
  float entries[kPanel];  // in the corner, those left of the diagonal end as M D
  float diagonal, pivot, inverse_root;

  static __forceinline__ int index() { return lane() % kPanel; }
  static __forceinline__ bool in_corner() { return lane() < kPanel; }
};

__forceinline__ CornerRow spread_rows(const Square& corner, SquareRows& buffer, const SquareRows& identity) {
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    store(&buffer.rows[Square::row(h)][Square::column()],
          Vector<float, 4>{corner.at(h, 0), corner.at(h, 1), corner.at(h, 2), corner.at(h, 3)});
  }
  __syncwarp();
  CornerRow row;
  const float* from = (row.in_corner() ? buffer : identity).rows[row.index()];
  row.diagonal = buffer.rows[row.index()][row.index()];
#pragma unroll
  for (int j = 0; j < kPanel; j += 4) {
    const auto four = load<4>(from + j);
#pragma unroll
    for (int q = 0; q < 4; ++q) row.entries[j + q] = four[q];
  }
  return row;
}

// The multipliers reach the other rows through `m`, whose zeros must be in place. But every lane works out the next
// pivot and the next row's multiplier for itself, which keeps shared memory off the chain from pivot to pivot.
__forceinline__ void eliminate(CornerRow& row, Multipliers& m, SquareRows& buffer) {
  const int t = row.index() / 4, q = row.index() % 4;
  float pivot = __shfl_sync(kFullWarp, row.diagonal, 0);
  float taken = 0;  // from the diagonal entry, whose rounding would swallow small updates one by one
  float* own_multipliers = nullptr;
#pragma unroll
  for (int j = 0; j < kPanel - 1; ++j) {
    if (lane() == 0) buffer.rows[j][kPanel] = pivot;
    const float entry = row.entries[j], next_entry = __shfl_sync(kFullWarp, entry, j + 1);
    const float next_diagonal = __shfl_sync(kFullWarp, row.diagonal - taken, j + 1);
    const float inverse = quick_inverse(pivot), multiplier = entry * inverse, next_multiplier = next_entry * inverse;
    pivot = fmaf(-next_multiplier, next_entry, next_diagonal);
    row.entries[j + 1] = fmaf(-entry, next_multiplier, row.entries[j + 1]);
    taken = fmaf(multiplier, entry, taken);

    if (j % 4 == 0) own_multipliers = held_shared(&(j < 12 && t > j / 4 ? m.below[j] : m.own[0])[t][q]);
    if (row.in_corner() && t >= j / 4) own_multipliers[j % 4 * kPanel] = multiplier;
    __syncwarp();
#pragma unroll
    for (int s = (j + 2) / 4; s < 4; ++s) {
      const Vector<float, 4> multipliers = (s > j / 4 ? m.below[j] : m.own[j % 4])[s];
#pragma unroll
      for (int k = max(4 * s, j + 2); k < 4 * s + 4; ++k) {
        row.entries[k] = fmaf(-entry, multipliers[k % 4], row.entries[k]);
      }
    }
  }
  row.pivot = row.index() == kPanel - 1 ? pivot : buffer.rows[row.index()][kPanel];
  const float guess = quick_inverse_root(row.pivot), root = row.pivot * guess;
  const float miss = fmaf(-fmaf(row.pivot, guess, -root), guess, fmaf(-root, guess, 1));
  row.inverse_root = fmaf(0.5f * guess, miss, guess);
}

// Whether the corner's inverse is as good as substitution. With its rows scaled to a diagonal of ones, the corner of L
// must be well conditioned: its other entries' squares may add up to 1.25. And the inverse must fit FP16.
__forceinline__ bool may_invert(const CornerRow& row) {
  float largest = 0;
#pragma unroll
  for (int j = 1; j < kPanel; ++j) largest = fmaxf(largest, fabsf(row.entries[j]));
  const float squares = (row.diagonal - row.pivot) * row.inverse_root * row.inverse_root;  // NaN if the pivot failed
  const float share = row.in_corner() ? fminf(fabsf(squares), 2) : largest <= 2 ? 0 : 2;
  return __reduce_add_sync(kFullWarp, static_cast<int>(share * 1024)) <= 1280;
}

// Completes `pivots`, which has the multipliers, and replaces those by the inverse if it may.
__forceinline__ void offer_pivots(const CornerRow& row, const Pivots& pivots) {
  const bool inverted = may_invert(row);
  const float(&y)[kPanel] = row.entries;
  const Halves left = split_halves({y[0], y[1], y[4], y[5]}, {y[8], y[9], y[12], y[13]}, kInverseScale);
  const Halves right = split_halves({y[2], y[3], y[6], y[7]}, {y[10], y[11], y[14], y[15]}, kInverseScale);
  __syncwarp();
  if (row.in_corner()) pivots.inverse_roots()[row.index()] = row.inverse_root;
  if (lane() == 0) pivots.inverted() = inverted;
  if (inverted && !row.in_corner()) {
    const int k = row.index() / 4 * 2 + row.index() % 2 + row.index() / 2 % 2 * 8;
    Inverse& inverse = pivots.inverse();
    inverse.high[k] = left.high, inverse.high[kPanel + k] = right.high;
    inverse.low[k] = left.low, inverse.low[kPanel + k] = right.low;
    char* one = reinterpret_cast<char*>(&inverse.high[k / 8 * kPanel + k]) + k % 8 * sizeof(Fp16);
    one[1] = 0;  // a power of two has no bits in its first byte
  }
}

// Writes the corner that starts at row and column `top`, with the zeros on its right, and reports its failed pivots.
template <bool kAligned>
__forceinline__ void write_corner(const CornerRow& row, const Problem& problem, int matrix, int top, float unscale) {
  const int own = top + row.index();
  const bool writes = row.in_corner() && own < problem.n;
#pragma unroll
  for (int first = 0; first < kPanel; first += 4) {
    Vector<float, 4> values;
#pragma unroll
    for (int j = first; j < first + 4; ++j) {
      const float inverse_root = __shfl_sync(kFullWarp, row.inverse_root, j);
      values[j % 4] = j > row.index() ? 0 : (j == row.index() ? row.pivot : row.entries[j]) * inverse_root;
    }
    write_four<kAligned>(problem.l + problem.offset(matrix, own, top + first), values, unscale,
                         writes ? problem.n - top - first : 0);
  }
  if (writes && !(row.pivot > 0 && row.pivot < INFINITY)) {
    if (atomicCAS(problem.info + matrix, 0, own + 1) != 0) atomicMin(problem.info + matrix, own + 1);
  }
  if ((top + kPanel) % kTile != 0) write_zeros<kAligned>(problem, matrix, top, kPanel, top + kPanel);
}

template <bool kAligned>
__forceinline__ void factor_strip(Strip& strip, Shared& shared, const Problem& problem, const Task& task,
                                  const StripOutput<kAligned>& output, float corner_unscale, int worker) {
  const int workers = min(kWorkers, (problem.n - task.row * kTile + kPanel - 1) / kPanel);  // those that have rows
#pragma unroll 1
  for (int c = worker < workers ? worker / 2 + 1 : 0; c < kChunks; ++c) arrive_as_warp(shared.filled[c]);
  if (worker >= workers) return;

  Square corner = strip[0], taken{};
#pragma unroll
  for (int i = 1; i < kPanels; ++i) {
#pragma unroll
    for (int e = 0; e < 8; ++e) {
      corner.at(e / 4, e % 4) = i == worker ? strip[i].at(e / 4, e % 4) : corner.at(e / 4, e % 4);
    }
  }

  detail::pin(corner.sums[0]), detail::pin(corner.sums[1]);  // or the choice is put off, into the chain of pivots
  const Pivots pivots(shared.staged[worker / 2], worker);
  Multipliers& multipliers = *held_shared(&pivots.multipliers());
  if (lane() < 24) store(&multipliers.below[lane() / 2][lane() % 2 * 2][0], Vector<float, 8>{});

#pragma unroll 1
  for (int panel = 0; panel < worker; ++panel) {
    Chunk& staged = shared.staged[panel / 2];
    const int between = worker - 1 - panel, solving = 32 * (workers - 1 - panel);
    barrier_sync(kPivotsReady, solving + 32);
    const Halves x = solve_square(strip[0], Pivots(staged, panel), staged, worker, panel);
    Square product{};
    mma<true>(product.sums, x, transposed(x));
#pragma unroll
    for (int e = 0; e < 8; ++e) taken.at(e / 4, e % 4) += product.at(e / 4, e % 4);
    if (between == 0) {  // this worker's corner is next, so the rest can wait
      barrier_arrive(kHalvesReady, solving);
      break;
    }
    if (panel % 2 == 1) hand_over(shared, panel / 2);
    output.write(strip[0], panel);
    barrier_sync(kHalvesReady, solving);
    advance(strip, x, staged, panel, between);
  }

  HONE_PHASE("corner");
#pragma unroll
  for (int e = 0; e < 8; ++e) corner.at(e / 4, e % 4) -= taken.at(e / 4, e % 4);
  CornerRow row = spread_rows(corner, shared.corners[worker], shared.identity);
  eliminate(row, multipliers, shared.corners[worker]);
  offer_pivots(row, pivots);
  barrier_arrive(kPivotsReady, 32 * (workers - worker));
  hand_over(shared, worker / 2);
  if (worker > 0 && worker % 2 == 0) arrive_as_warp(shared.filled[worker / 2 - 1]);
  if (worker == (workers - 1) / 2) arrive_as_warp(shared.halfway);
  if (worker > 0) output.write(strip[0], worker - 1);
  write_corner<kAligned>(row, problem, task.matrix, task.row * kTile + worker * kPanel, corner_unscale);
}

}  // namespace tiled
