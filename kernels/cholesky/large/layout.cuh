// Sizes, and what lies where in global and shared memory.
#pragma once

#include <hone/bulk.cuh>
#include <hone/mma_f16.cuh>
#include <hone/opaque.cuh>
#include <hone/wgmma.cuh>

namespace large {

constexpr int kTile = 128;  // rows and columns of a tile
constexpr int kChunk = 64;  // columns that are multiplied at a time
constexpr int kPanel = 16;  // columns that are solved at a time, and the rows of a worker
constexpr int kTileChunks = kTile / kChunk, kTilePanels = kTile / kPanel, kChunkPanels = kChunk / kPanel;

constexpr int kWorkers = kTile / kPanel;  // warps that hold a tile. Four more serve them.
constexpr int kThreads = 32 * (kWorkers + 4);

constexpr int kOperandStages = 6, kPanelStages = 3, kTaskStages = 2;
constexpr int kCounterStride = 32;  // a cache line for each counter

enum NamedBarrier { kTurnOfGroup = 1, kInverseReady = 3, kBlocksReady, kDiagonalDone };  // two groups, two turns

// A worker's 16 rows of a tile, as the sums of wgmma. Each eight values are a block of 16 x 16.
using Sums = float[kTile / 2];
using BlockSums = float[2][4];

// A chunk of a tile of L in two halves, as wgmma reads it. It has the same bytes in global memory.
struct Operand {
  Tile<Fp16, kTile, kChunk> high, low;
};

// A block of 16 x 16 of L in two halves, in the rows that `ldmatrix` reads for a right operand.
struct Block {
  Vector<uint32_t, 4> high[32], low[32];
};

using Square = double[kPanel][kPanel + 2];  // padded against bank conflicts

// A panel of a diagonal tile, as the rows below need it.
struct alignas(16) Panel {
  // Its top block is U D^(1/2), with ones on U's diagonal. Row j has row j of U's inverse, and then D[j]^(-1/2).
  Square inverse;
  Block below[kTilePanels - 1];

  static constexpr int bytes(int panel) { return sizeof(Square) + (kTilePanels - 1 - panel) * sizeof(Block); }
};

// One tile, or two side by side. A width of 0 ends the work.
struct Task {
  int matrix, row, column, width;

  bool diagonal() const { return row == column; }
};

// Global memory. Rows and columns count tiles.
struct Work {
  const float* a;
  float* l;
  int* info;
  float* scales;
  Operand* operands;
  Panel* panels;
  int* counters;
  int batch, n, tiles;

  int64_t offset(int matrix, int row) const { return (int64_t{matrix} * n + row) * n; }  // `row` counts entries
  int64_t strip(int matrix, int row) const { return int64_t{matrix} * tiles + row; }

  float* scales_of(int matrix, int row) const { return scales + strip(matrix, row) * kTile; }
  Panel* panels_of(int matrix, int row) const { return panels + strip(matrix, row) * kTilePanels; }
  Operand* operands_of(int matrix, int row) const {
    return operands + (int64_t{matrix} * tiles * (tiles - 1) + row * (row - 1)) / 2 * kTileChunks;
  }

  int* tickets() const { return counters; }
  // How many panels of a row of tiles have been published.
  int* progress_of(int matrix, int row) const { return counters + (1 + strip(matrix, row)) * kCounterStride; }
};

struct Shared {
  Pipeline<Operand, kOperandStages> operands;
  // A panel's slot goes round: from the dispatcher to the workers, and by way of `solved` to the publisher.
  Pipeline<Panel, kPanelStages> panels;
  Barrier solved[kPanelStages];
  Pipeline<Task, kTaskStages> tasks;
  alignas(16) Square square;  // of the worker that is at the pivots

  void init() {
    for (Barrier& barrier : solved) barrier.init(kWorkers);
    operands.init(kWorkers), panels.init(1), tasks.init(kWorkers + 3);
  }

  // By every warp but the dispatcher, for n = 0, 1, 2...
  __forceinline__ Task take_task(unsigned n) {
    const Task task = tasks.wait(n);
    __syncwarp();
    tasks.release(n);
    return task;
  }
};

// Opaque, or the compiler would hoist all that depends on it out of the loop over tasks, and spill it.
__forceinline__ int lane() { return thread_from_here() % 32; }

}  // namespace large
