// The Gram matrix X'X in FP64, on tensor cores.
//
// A block sums one patch of it over one share of the rows. Its warps form teams, which take turns at the rows and
// never wait for each other. A team's members have different squares of 16 x 16, as a pattern says: a member reads a
// few `slots` of 16 columns, and multiplies some pairs of them.
//
// The result is [share][matrix][row][column], padded to whole tiles. Squares above the diagonal are not written.
#pragma once

#include <hone/mma.cuh>

#include "tall/copies.cuh"
#include "tall/layout.cuh"

namespace tall {

constexpr int kGramWarps = 8, kGramStages = 4, kFetchedRows = 8;
constexpr int kPanel = 128, kStrip = 64;

struct SlotPair {
  int left, right;
};

// All of a narrow matrix, in one warp.
template <int kColumns>
struct Triangle {
  static constexpr int kMembers = 1, kRows = 16, kWidth = kColumns;
  static constexpr int kSlots = kColumns / 16, kPairs = triangle_size(kSlots);
  static constexpr int column(int, int slot) { return 16 * slot; }
  static constexpr SlotPair pair(int i) {
    const int row = (i >= 1) + (i >= 3) + (i >= 6);
    return {row, i - triangle_size(row)};
  }
};

// A panel with itself. Its slots lie in a ring, where each meets those up to half way round.
struct Ring {
  static constexpr int kMembers = 4, kRows = 32, kWidth = kPanel, kSlots = 8, kPairs = 9;
  static constexpr int column(int member, int slot) { return 16 * ((member + slot) % kSlots); }
  static constexpr SlotPair pair(int i) { return i < 5 ? SlotPair{0, i} : SlotPair{4, i - 1}; }
};

// A panel with a strip further right, which is about as much work. In shared memory the strip follows the panel.
struct Rectangle {
  static constexpr int kMembers = 4, kRows = 32, kWidth = kPanel + kStrip, kSlots = 6, kPairs = 8;
  static constexpr int column(int member, int slot) {
    return slot < 4 ? kPanel + 16 * slot : 32 * member + 16 * (slot - 4);
  }
  static constexpr SlotPair pair(int i) { return {i / 2, 4 + i % 2}; }
};

template <typename Pattern>
union GramShared {
  static constexpr int kTeams = kGramWarps / Pattern::kMembers, kPitch = Pattern::kWidth + 8;

  float stages[kTeams][kGramStages][Pattern::kRows * kPitch];
  Vector<double, 2> sums[kTeams][Pattern::kMembers * Pattern::kPairs][4][32];
};

constexpr int strips_right_of(int panel, int n) {
  const int columns = n - (panel + 1) * kPanel;
  return columns > 0 ? (columns + kStrip - 1) / kStrip : 0;
}

struct GramJob {
  const float* x;
  double* gram;
  const Record* record;
  int n, first_row, end_row;
  int panel_column, strip_column;
};

// Calls fetch(row) for every kFetchedRows-th row, so that the instructions of copies hide behind those of products.
template <typename Pattern, typename Fetch>
__forceinline__ void multiply_stage(double (&sums)[Pattern::kPairs][2][4], const float* stage, int member,
                                    Fetch fetch) {
  constexpr int kPitch = GramShared<Pattern>::kPitch;
  stage += threadIdx.x % 4 * kPitch + threadIdx.x % 32 / 4 * 2;
#pragma unroll
  for (int row = 0; row < Pattern::kRows; row += 4) {
    double x[Pattern::kSlots][2];  // the even and the odd columns
#pragma unroll
    for (int slot = 0; slot < Pattern::kSlots; ++slot) {
      const auto two = load<2>(stage + row * kPitch + Pattern::column(member, slot));
      x[slot][0] = two[0], x[slot][1] = two[1];
    }
    if (row % kFetchedRows == 0) fetch(row);
#pragma unroll
    for (int i = 0; i < Pattern::kPairs; ++i) {
      const SlotPair pair = Pattern::pair(i);
#pragma unroll
      for (int odd = 0; odd < 2; ++odd) mma_f64(sums[i][odd], x[pair.left][0], x[pair.left][1], x[pair.right][odd]);
    }
  }
}

// Adds up the teams' sums, and writes each square below the diagonal.
template <typename Pattern>
__forceinline__ void write_squares(const GramJob& job, const GramShared<Pattern>& shared) {
  const int lane = threadIdx.x % 32, side = tiles_across(job.n) * kSide;
  for (int square = threadIdx.x / 32; square < Pattern::kMembers * Pattern::kPairs; square += kGramWarps) {
    const auto column_of = [&](int slot) {
      const int column = Pattern::column(square / Pattern::kPairs, slot);
      return column < kPanel ? job.panel_column + column : job.strip_column + column - kPanel;
    };
    const SlotPair pair = Pattern::pair(square % Pattern::kPairs);
    const int top = column_of(pair.left), left = column_of(pair.right);
    if (max(top, left) >= side) continue;
    double total[4][2] = {};  // [the row's parity + 2 * (column / 2)][the column's parity]
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int team = 0; team < shared.kTeams; ++team) {
        const auto two = shared.sums[team][square][i][lane];
        total[i][0] += two[0], total[i][1] += two[1];
      }
    }
    const int row = top + lane / 4 * 2, column = left + lane % 4 * 4;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (top >= left) {
        store<2>(job.gram + (row + i % 2) * side + column + i / 2 * 2, {total[i][0], total[i][1]});
      } else {
        store<2>(job.gram + (column + i) * side + row, {total[i / 2 * 2][i % 2], total[i / 2 * 2 + 1][i % 2]});
      }
    }
  }
}

// The rows are taken from the last to the first: only the top ones need the survey, and forming Q starts with those
// that are still in the cache.
template <typename Pattern, bool kAligned>
__forceinline__ void sum_patch(const GramJob& job) {
  using Shared = GramShared<Pattern>;
  constexpr int kRows = Pattern::kRows, kThreads = 32 * Pattern::kMembers;
  Shared& shared = *dynamic_shared<Shared>();
  const int team = threadIdx.x / kThreads, member = threadIdx.x % kThreads / 32;
  const int steps = (ceil_div(job.end_row - job.first_row, kRows) + Shared::kTeams - 1 - team) / Shared::kTeams;

  // Returns what fetches some rows of a step. After the last step those are zeros.
  int triangle = -1;
  const auto fetcher = [&](int step) {
    const int top = job.first_row + (max(steps - 1 - step, 0) * Shared::kTeams + team) * kRows;
    if (top < job.n && triangle < 0) wait_for_previous_step(), triangle = job.record->triangular_columns();
    const int first = triangle - top, end = step < steps ? job.end_row - top : 0;
    float* stage = shared.stages[team][step % kGramStages];
    const float* from = job.x + int64_t{top} * job.n;
    return [=](int row) {
      constexpr int kPitch = Shared::kPitch;
      copy_patch<kFetchedRows, std::min(Pattern::kWidth, kPanel), kPitch, kThreads, kAligned>(
          stage + row * kPitch, from + job.panel_column + row * job.n, job.n,
          {first - row, end - row, job.n - job.panel_column});
      if constexpr (Pattern::kWidth > kPanel) {
        copy_patch<kFetchedRows, kStrip, kPitch, kThreads, kAligned>(
            stage + row * kPitch + kPanel, from + job.strip_column + row * job.n, job.n,
            {first - row, end - row, job.n - job.strip_column});
      }
    };
  };

#pragma unroll 1
  for (int step = 0; step < kGramStages - 1; ++step) {
    const auto fetch = fetcher(step);
#pragma unroll 1
    for (int row = 0; row < kRows; row += kFetchedRows) fetch(row);
    commit_copies();
  }
  double sums[Pattern::kPairs][2][4] = {};
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    const auto fetch = fetcher(step + kGramStages - 1);
    wait_for_copies<kGramStages - 2>();
    Pattern::kMembers == 1 ? __syncwarp() : barrier_sync(1 + team, kThreads);
    multiply_stage<Pattern>(sums, shared.stages[team][step % kGramStages], member, fetch);
    commit_copies();
  }

  wait_for_copies();
  wait_for_previous_step();
  __syncthreads();
#pragma unroll
  for (int i = 0; i < Pattern::kPairs * 4; ++i) {
    const int pair = i / 4, place = i % 2 * 2 + i % 4 / 2;
    shared.sums[team][member * Pattern::kPairs + pair][i % 4][threadIdx.x % 32] = {sums[pair][0][place],
                                                                                   sums[pair][1][place]};
  }
  __syncthreads();
  write_squares(job, shared);
}

// The grid is patches x shares x matrices. kWidth is 32 or 64 for a matrix that is no wider, and otherwise kPanel.
template <int kWidth, bool kAligned>
__global__ void __launch_bounds__(32 * kGramWarps, 1)
    sum_gram(const float* x, double* gram, const Record* records, int m, int n, int share_rows, int pass) {
  let_next_step_start();
  const int share = blockIdx.y, matrix = blockIdx.z, side = tiles_across(n) * kSide;
  if (pass != kDirect) {
    wait_for_previous_step();
    if (!records[matrix].is_hard()) return;
  }
  int panel = 0, patch = blockIdx.x;  // a panel's ring comes first, and then its rectangles
  while (patch > strips_right_of(panel, n)) patch -= 1 + strips_right_of(panel++, n);
  const GramJob job{.x = x + int64_t{matrix} * m * n,
                    .gram = gram + (int64_t{share} * gridDim.z + matrix) * side * side,
                    .record = records + matrix,
                    .n = n,
                    .first_row = share * share_rows,
                    .end_row = share * share_rows + min(share_rows, m - share * share_rows),
                    .panel_column = panel * kPanel,
                    .strip_column = (panel + 1) * kPanel + (patch - 1) * kStrip};
  if constexpr (kWidth < kPanel) {
    sum_patch<Triangle<kWidth>, kAligned>(job);
  } else if (patch == 0) {
    sum_patch<Ring, kAligned>(job);
  } else {
    sum_patch<Rectangle, kAligned>(job);
  }
}

constexpr int kAddingWarps = 16, kAddedAtOnce = 9;  // together, one round of loads for 132 shares

// Adds all shares to the first. `ways` warps split the shares of 32 entries: one, or all of a block's. The grid is
// tiles across x groups of rows x matrices.
__global__ void __launch_bounds__(32 * kAddingWarps)
    add_shares(double* gram, const Record* records, int shares, int ways, int pass) {
  __shared__ double partial[kAddingWarps][32];
  let_next_step_start();
  wait_for_previous_step();
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, side = gridDim.x * kSide;
  const int row = (blockIdx.y * kAddingWarps + warp) / ways, column = blockIdx.x * kSide + lane;
  if (blockIdx.x > row / kSide || (pass != kDirect && !records[blockIdx.z].is_hard())) return;
  const bool exists = column / 16 <= row / 16;
  const int64_t stride = int64_t{gridDim.z} * side * side;
  gram += (int64_t{blockIdx.z} * side + row) * side + column;
  double sum = 0;
  for (int first = warp % ways; first < shares && exists; first += kAddedAtOnce * ways) {
#pragma unroll
    for (int i = 0; i < kAddedAtOnce; ++i) {
      const int share = first + i * ways;
      sum += share < shares ? gram[share * stride] : 0;
    }
  }
  partial[warp][lane] = sum;
  __syncthreads();
  if (warp % ways > 0 || !exists) return;
  for (int other = 1; other < ways; ++other) sum += partial[warp + other][lane];
  *gram = sum;
}

}  // namespace tall
