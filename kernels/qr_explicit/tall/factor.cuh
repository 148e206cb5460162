// From the Gram matrix to L, W, the signs and R, in one launch.
//
// Each task finishes a stack of tiles in one column of tiles. A warp gathers the products of the earlier columns for
// its tile as they appear, and then the block eliminates the stack. Every task factors the diagonal tile for itself,
// so a column costs one hand-over between blocks. W comes from rows of the identity that are eliminated along with L,
// and the signs follow one column behind. Tasks are drawn in an order in which they wait only for earlier ones.
#pragma once

#include "tall/job.cuh"
#include "tall/tiles.cuh"

namespace tall {

constexpr int kFactorBlocks = 2;  // on a multiprocessor

constexpr int cholesky_tasks(int tiles) { return (tiles + kStack - 2) / (kStack - 1); }  // in each column

constexpr int tasks_in_column(int tiles, int column, int pass) {
  return cholesky_tasks(tiles) + (pass == kShifted ? 0 : tiles - column);
}

constexpr int tasks_in_matrix(int tiles, int pass) {
  return tiles * cholesky_tasks(tiles) + (pass == kShifted ? 0 : triangle_size(tiles));
}

struct Task : Job {
  Queue* queue;
  int column, index;  // the column of tiles, and which of its tasks this is

  Table cholesky() const { return pass == kShifted ? kShiftedCholesky : kCholesky; }
  double* tile(Table table, int i, int j) const { return tables + tile_start(table, tiles(), i, j); }

  // The value of a row's progress once its tile in column j is there. It grows from pass to pass.
  int stamp(int j) const { return pass * kMostTiles + j + 1; }

  // Waits until both rows of tiles have reached column j, and returns the last column that they have reached.
  int await(Table one, int one_row, Table other, int other_row, int j) const {
    const int* flag = threadIdx.x % 2 ? &record->progress[one][one_row] : &record->progress[other][other_row];
    int seen;
    while (!__all_sync(kFullWarp, (seen = acquire_flag(flag)) >= stamp(j))) keep_waiting();
    __syncwarp();
    return min(__shfl_sync(kFullWarp, seen, 0), __shfl_sync(kFullWarp, seen, 1)) - stamp(0);
  }

  void publish(Table table, int row, const Square& solved) const {
    double* to = tile(table, row, column);
    for_own_pairs([&](int i, int j, int offset) { store(to + offset, load<2>(&solved[i][j])); });
    __syncwarp();
    if (threadIdx.x % 32 == 0) release_flag(&record->progress[table][row], stamp(column));
  }
};

// A warp's tile, and the table whose row of the diagonal tile is the other operand of its products.
struct Role {
  Table table, partner;
  int row;
};

inline Role role_for_cholesky(const Task& task) {
  const int warp = threadIdx.x / 32, row = warp == 0 ? task.column : task.index * (kStack - 1) + warp - 1;
  return {warp == 0 || row > task.column ? task.cholesky() : kInverse, task.cholesky(), row};
}

inline Role role_for_signs(const Task& task) {
  const int warp = threadIdx.x / 32, row = task.column + (warp < 2 ? 0 : task.index);
  return warp % 2 == 0 ? Role{kMultipliers, kPivotRows, row} : Role{kPivotRows, kMultipliers, row};
}

__forceinline__ void start_cholesky(Sums& sums, const Task& task, const Role& role) {
  const bool is_diagonal = role.row == task.column;
  if (role.table != kInverse && role.row < task.tiles()) {
    const int side = task.side();
    const double* corner = task.gram + (role.row * side + task.column) * kSide;
    for (int share = 0; share < task.shares; ++share, corner += task.share_stride()) {
      sums.for_pairs([&](int i, int j, double& first, double& second) {
        const auto two = is_diagonal && j / 16 > i / 16 ? Vector<double, 2>{} : load<2>(corner + i * side + j);
        first -= two[0], second -= two[1];
      });
    }
  }
  if (!is_diagonal) return;
  sums.for_pairs([&](int i, int j, double& first, double& second) {
    if (i / 2 != j / 2) return;
    const double squared_norm = i == j ? -first : -second;
    const double entry = role.table == kInverse ? -1 : -task.diagonal(task.column * kSide + i, squared_norm);
    first = i == j ? entry : first, second = i == j ? second : entry;
  });
}

__forceinline__ void start_signs(Sums& sums, const Task& task, const Role& role) {
  const bool is_transposed = role.table == kPivotRows;
  const auto entry = [&](int i, int j) {
    i += role.row * kSide, j += task.column * kSide;
    return -task.top_entry(is_transposed ? j : i, is_transposed ? i : j);
  };
  sums.for_pairs([&](int i, int j, double& first, double& second) { first = entry(i, j), second = entry(i, j + 1); });
}

__forceinline__ void gather_products(Sums& sums, const Task& task, const Role& role) {
  if (role.row >= task.tiles()) return;
  int reached = -1;
  for (int k = role.table == kInverse ? role.row : 0; k < task.column; ++k) {
    if (k > reached) reached = task.await(role.table, role.row, role.partner, task.column, k);
    sums.add_product<true>(task.tile(role.table, role.row, k), task.tile(role.partner, task.column, k));
  }
}

__forceinline__ void finish_cholesky(const Task& task, const Role& role, const Square& solved) {
  if (role.row >= task.tiles() || (threadIdx.x < 32 && task.index > 0)) return;
  task.publish(role.table, role.row, solved);
  if (role.table != kInverse) return;
  const int lane = threadIdx.x % 32, own = role.row * kSide + lane;
  const double squared_norm = task.squared_norm(own);
  double* weights = task.tables + weights_start(task.tiles(), role.row, task.column);
  for_own_pairs([&](int i, int j, int offset) { store<2>(weights + offset, {solved[j][i], solved[j + 1][i]}); });
  if (task.pass == kShifted && role.row == task.column) task.choose_noise(own, squared_norm);
  if (task.pass != kDirect) return;
  double squares = 0;
#pragma unroll 8
  for (int j = 0; j < kSide; ++j) {
    const double entry = solved[lane][(j + lane) % kSide];
    squares += entry * entry;
  }
  if (task.add_strain(squares * squared_norm)) atomicExch(&task.queue->any_hard, 1);
}

// After the refining pass, R' is the product of both passes' factors. For one warp.
__forceinline__ void join_factors(const Task& task, int row, Square& product) {
  Sums sums{};
  for (int k = task.column; k <= row; ++k) {
    task.await(kCholesky, k, kCholesky, k, task.column);
    sums.add_product<false>(task.tile(kShiftedCholesky, row, k), task.tile(kCholesky, k, task.column));
  }
  sums.for_pairs([&](int i, int j, double first, double second) { store<2>(&product[i][j], {first, second}); });
}

// Writes one tile of R, and the zeros that lie opposite.
__forceinline__ void finish_signs(const Task& task, const Role& role, StackShared& shared, unsigned flipped) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32, far = task.column + task.index;
  if (warp >= 2 && task.index > 0) task.publish(role.table, role.row, shared.solved[warp]);
  if (threadIdx.x == 0 && task.index == 0) task.record->flipped[task.column] = flipped;
  if (task.pass == kRefining) {
    if (warp == 0) join_factors(task, far, shared.cholesky[1]);
    __syncthreads();
  }
#pragma unroll 4
  for (int i = warp; i < kSide; i += kStack) {
    task.write_r(task.column * kSide + lane, far * kSide + i, shared.cholesky[1][i][lane], flipped >> lane & 1);
    if (task.index > 0) task.write_r(far * kSide + lane, task.column * kSide + i, 0, false);
  }
}

__forceinline__ void run_task(const Task& task, bool for_signs, StackShared& shared) {
  const int warp = threadIdx.x / 32;
  const Role role = for_signs ? role_for_signs(task) : role_for_cholesky(task);
  HONE_PHASE("start");
  Sums sums{};
  for_signs ? start_signs(sums, task, role) : start_cholesky(sums, task, role);
  HONE_PHASE("gather");
  gather_products(sums, task, role);
  if (role.table == kPivotRows) {
    task.await(kCholesky, role.row, kCholesky, role.row, task.column);
    const double* from = task.tile(kCholesky, role.row, task.column);
    for_own_pairs([&](int i, int j, int offset) { copy_async(&shared.cholesky[warp / 2][i][j], from + offset); });
    commit_copies();
    wait_for_copies();
  }
  HONE_PHASE("eliminate");
  const unsigned flipped = for_signs ? eliminate_stack<true>(sums, shared) : eliminate_stack<false>(sums, shared);
  HONE_PHASE("finish");
  for_signs ? finish_signs(task, role, shared, flipped) : finish_cholesky(task, role, shared.solved[warp]);
}

template <int kBlocks>
__global__ void __launch_bounds__(32 * kStack, kBlocks)
    factor_gram(const float* a, const float* x, const double* gram, double* tables, double* noise, float* rt,
                Record* records, Queue* queue, int batch, int m, int n, int shares, double rounding, int pass) {
  __shared__ int ticket;
  let_next_step_start();
  wait_for_previous_step();
  if (pass != kDirect && !queue->any_hard) return;
  const Job all{a, x, gram, tables, noise, rt, records, batch, m, n, shares, rounding, pass};
  const int tiles = all.tiles();
  while (true) {
    HONE_PHASE("draw");
    if (threadIdx.x == 0) ticket = atomicAdd(&queue->tickets[pass], 1);
    __syncthreads();
    const int64_t matrix = ticket % batch;
    int column = 0, index = ticket / batch;
    __syncthreads();
    if (index >= tasks_in_matrix(tiles, pass)) return;
    if (pass != kDirect && !records[matrix].is_hard()) continue;
    while (index >= tasks_in_column(tiles, column, pass)) index -= tasks_in_column(tiles, column++, pass);
    const bool for_signs = index >= cholesky_tasks(tiles);
    if (for_signs) index -= cholesky_tasks(tiles);
    run_task({all.of_matrix(matrix), queue, column, index}, for_signs, *dynamic_shared<StackShared>());
  }
}

}  // namespace tall
