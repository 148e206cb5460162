// Turns an updated tile into a tile of L, panel by panel. A worker keeps its rows in registers, and moves them one
// block to the left after each panel, so that the loop need not be unrolled.
#pragma once

#include <hone/mma.cuh>

#include "large/pivots.cuh"

namespace large {

// The first block of the sums, times the transposed inverse of the panel's top block. In FP64, that leaves as small a
// residual as substitution in FP32 would.
__forceinline__ void solve_block(BlockSums& solved, const double (&block)[8], const Square& inverse) {
  double sums[2][4] = {};
#pragma unroll
  for (int half = 1; half >= 0; --half) {
    const double* row = inverse[8 * half + lane() / 4];
#pragma unroll
    for (int k = 0; k <= half; ++k) {
      const auto pair = load<2>(row + 8 * k + lane() % 4 * 2);
#pragma unroll
      for (int i = 0; i < 2; ++i) mma_f64(sums[half], block[4 * k + i], block[4 * k + 2 + i], pair[i] * row[kPanel]);
    }
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) solved[i / 4][i % 4] = static_cast<float>(sums[i / 4][i % 4]);
}

// Any order of a chunk's columns will do, if all rows have the same. The panels go backwards, because early columns
// tend to be the largest, and tensor cores cut short whatever they add after a large term.
__forceinline__ void write_halves(Operand& operand, const Halves& halves, int panel, int worker) {
  const int piece = 2 * (kChunkPanels - 1 - panel % kChunkPanels) + lane() % 4 / 2;
  const int column = (piece ^ lane() / 4) * 8 + lane() % 2 * 4;
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const int row = worker * kPanel + lane() / 4 + 8 * i;
    const auto write = [&](Fp16* to, uint32_t x, uint32_t y) {  // interleaved, which spares the compiler many moves
      store(reinterpret_cast<uint32_t*>(to), Vector<uint32_t, 2>{__byte_perm(x, y, 0x5410), __byte_perm(x, y, 0x7632)});
    };
    write(&operand.high.slabs[0][row][column], halves.high[i], halves.high[i + 2]);
    write(&operand.low.slabs[0][row][column], halves.low[i], halves.low[i + 2]);
  }
}

__forceinline__ void share_halves(Block& block, const Halves& halves) {
  const int row = lane() % 8 + (lane() & 8) * 2 + (lane() & 16) / 2;  // a right operand has the quarters transposed
  store_matrices(&block.high[row], halves.high), store_matrices(&block.low[row], halves.low);
  __syncwarp();
}

template <int kBlocks>
__forceinline__ void update_blocks(Sums& sums, const Halves& solved, const Panel& panel) {
#pragma unroll
  for (int block = 0; block < kBlocks; ++block) {
    BlockSums product = {};
    const Block& right = panel.below[block];
    mma<true>(product, solved, {load_matrices<false>(&right.high[lane()]), load_matrices<false>(&right.low[lane()])});
#pragma unroll
    for (int i = 0; i < 8; ++i) sums[8 * block + i] = sums[8 * block + 8 + i] - product[i / 4][i % 4];
  }
}

// Updates the next `blocks` blocks and moves them left. It may do one more, which nothing reads.
__forceinline__ void update_rest(Sums& sums, const Halves& solved, const Panel& panel, int blocks) {
  if (blocks == 1) return update_blocks<1>(sums, solved, panel);
  if (blocks > 5) return update_blocks<7>(sums, solved, panel);
  if (blocks > 3) return update_blocks<5>(sums, solved, panel);
  if (blocks > 1) return update_blocks<3>(sums, solved, panel);
}

// A worker's end of the ring of panels. Below the diagonal the panels come from global memory. On it, the slots come
// empty and the workers fill them: worker p solves p panels, and then has the pivots of the next.
struct PanelSolver {
  Shared& shared;
  int worker;
  unsigned taken = 0;

  __forceinline__ Panel& take() {
    shared.panels.wait(taken);
    return shared.panels.slots[taken % kPanelStages];
  }

  __forceinline__ void pass_on() {
    __syncwarp();
    if (lane() == 0) shared.solved[taken % kPanelStages].arrive();
    ++taken;
  }

  __forceinline__ void solve_tile(Sums& sums, const Work& work, const Task& task, int column) {
    const bool diagonal = task.diagonal();
    const int panels = diagonal ? worker : kTilePanels;
    const BlockWriter writer(work, task, column, worker);
    Operand* operands = work.operands_of(task.matrix, task.row) + column * kTileChunks;
    BlockSums solved = {};
#pragma unroll 1
    for (int p = 0; p < panels; ++p) {
      double block[8];
#pragma unroll
      for (int i = 0; i < 8; ++i) block[i] = sums[i];
      Panel& panel = take();
      if (diagonal) barrier_sync(kInverseReady, 32 * (kWorkers - p));
      solve_block(solved, block, panel.inverse);
      const Halves halves = split_halves(solved[0], solved[1]);
      const bool pivots_next = diagonal && p + 1 == worker;
      if (diagonal) {
        share_halves(panel.below[worker - p - 1], halves);
        if (pivots_next) {
          barrier_arrive(kBlocksReady, 32 * (kWorkers - 1 - p));
        } else {
          barrier_sync(kBlocksReady, 32 * (kWorkers - 1 - p));
        }
      } else {
        write_halves(operands[p / kChunkPanels], halves, p, worker);
      }
      update_rest(sums, halves, panel, diagonal ? worker - p : kTilePanels - 1 - p);
      pass_on();
      if (!pivots_next) writer.write(solved, p);
    }
    if (!diagonal) return;

    HONE_PHASE("pivots");
    PivotBlock pivots(sums, shared.square);
    pivots.eliminate(shared.square, take().inverse);
    barrier_arrive(kInverseReady, 32 * (kWorkers - worker));
    pass_on();
    HONE_PHASE("after the pivots");
    if (worker > 0) writer.write(solved, worker - 1);
    pivots.write(work, task.matrix, column * kTile + worker * kPanel);
    for (int p = worker + 1; p < kTilePanels; ++p) take(), pass_on();
    barrier_sync(kDiagonalDone, 32 * kWorkers);  // the next task must not slow down the last pivots
  }
};

}  // namespace large
