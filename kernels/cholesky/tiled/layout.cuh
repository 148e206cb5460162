// The sizes, and where things lie in registers, in shared memory and in scratch.
#pragma once

#include <hone/bulk.cuh>
#include <hone/narrow.cuh>
#include <hone/plan.cuh>

#include "uniform.cuh"

namespace tiled {

constexpr int kTile = 128;  // the rows and columns of a task
constexpr int kChunk = 32;  // the columns that travel together
constexpr int kPanel = 16;  // the columns that are solved together, and the rows of a worker warp
constexpr int kChunks = kTile / kChunk, kPanels = kTile / kPanel;

constexpr int kWorkers = kPanels, kPublishers = 2;  // warps
constexpr int kThreads = 384;                       // the workers, and a warpgroup that serves them
constexpr int kRingSlots = 8;

__forceinline__ int lane() { return threadIdx.x % 32; }

using ::uniform;

// One arrival for all that the warp has done.
__forceinline__ void arrive_as_warp(Barrier& barrier) {
  __syncwarp();
  if (lane() == 0) barrier.arrive();
}

// A warp's 16 x 16 entries, as tensor cores sum them. What they take for the rows or columns 2t, 2t + 1, 2t + 8 and
// 2t + 9 are really 4t to 4t + 3. So a lane has four neighbouring columns of two rows.
struct Square {
  float sums[2][4];

  static __forceinline__ int row(int h) { return lane() / 8 * 4 + lane() / 4 % 2 + 2 * h; }
  static __forceinline__ int column() { return lane() % 4 * 4; }

  // The entry at row(h), column() + q.
  __forceinline__ float& at(int h, int q) { return sums[q / 2][2 * h + q % 2]; }
  __forceinline__ float at(int h, int q) const { return sums[q / 2][2 * h + q % 2]; }
};

// A worker's rows of a tile.
using Strip = Square[kPanels];

// Two panels of a tile of L in FP16, in the tensor cores' order. A row has 32 bytes each of the first panel's high
// halves, of its low halves, and of the same for the second.
using Chunk = Tile<Fp16, kTile, 2 * kChunk>;
constexpr int kRowBytes = sizeof(Chunk) / kTile;

// A chunk of A, which takes the same room.
struct Entries {
  Tile<float, kChunk, kChunk> parts[kChunks];
};

// A corner is a square on the diagonal, factored as M D M' with ones on M's diagonal. Other strips get it in one of two
// forms. This one is for substitution. Vector [j][t] has the rows from 4t.
struct Multipliers {
  Vector<float, 4> below[12][4];  // M's column j where 4t > j, and zeros elsewhere
  Vector<float, 4> own[4][4];     // M's column 4t + j, of which only the part below the diagonal counts
};

// This one is the inverse of M' less the identity, times kInverseScale, in the tensor cores' order. Entry [16h + k] has
// row k of the columns from 8h.
struct Inverse {
  Vector<uint32_t, 4> high[2 * kPanel], low[2 * kPanel];
};

constexpr float kInverseScale = 0x1p14f;

// A tile's place, counted in tiles. A negative matrix says that no task is left.
struct Task {
  int matrix, row, column;

  __forceinline__ bool on_diagonal() const { return row == column; }

  // The first row of chunk c that is worth moving.
  __forceinline__ int first_row(int c) const { return on_diagonal() ? c * kChunk : 0; }
};

__forceinline__ Task uniform(const Task& task) {
  return {uniform(task.matrix), uniform(task.row), uniform(task.column)};
}

__forceinline__ char* row_of(Chunk& chunk, int row) { return reinterpret_cast<char*>(&chunk) + row * kRowBytes; }

// A factored corner. It travels in its panel's chunk, where there are no halves because L is triangular: its form in
// the rows of the chunk's first corner, and the rest in the second panel's part of the next four rows.
class Pivots {
 public:
  __forceinline__ Pivots(Chunk& chunk, int panel)
      : form_(row_of(chunk, panel / 2 * kChunk + panel % 2 * 8)),
        rest_(row_of(chunk, panel / 2 * kChunk + kPanel + panel % 2 * 2) + kRowBytes / 2) {
    static_assert(sizeof(Multipliers) == 8 * kRowBytes && sizeof(Inverse) == 8 * kRowBytes);
  }

  __forceinline__ Multipliers& multipliers() const { return *reinterpret_cast<Multipliers*>(form_); }
  __forceinline__ Inverse& inverse() const { return *reinterpret_cast<Inverse*>(form_); }
  __forceinline__ float* inverse_roots() const { return reinterpret_cast<float*>(rest_); }  // of D
  __forceinline__ int& inverted() const { return *reinterpret_cast<int*>(rest_ + kRowBytes); }

 private:
  char *form_, *rest_;
};

// A square by rows, with room for one more value after each.
struct alignas(16) SquareRows {
  float rows[kPanel][kPanel + 4];
};

struct alignas(16) Job {
  float row_scales[kTile], column_scales[kTile];
  Task task;
};

struct Shared {
  Pipeline<Chunk, kRingSlots> ring;  // from the loader to the workers
  Chunk staged[kChunks];             // from the workers to the publishers
  Pipeline<Job, 2> jobs;             // from the loader to all other warps
  SquareRows corners[kWorkers], identity;
  Barrier filled[kChunks];  // a phase for each task: the staged chunk is complete
  Barrier drained;          // a phase for each task: nobody reads the staged chunks any more
  Barrier halfway;          // a phase for each task on the diagonal
};

// The counters that blocks share. Each has a sector to itself.
constexpr int kCounterStride = 8;
enum Counter { kTaskTickets, kZeroTickets, kFirstProgress };

constexpr int triangle(int side) { return side * (side + 1) / 2; }

// The arguments of a call.
struct Problem {
  const float* a;
  float* l;
  int* info;
  const float* scales;
  Chunk* chunks;
  int* counters;
  int batch, n, tiles;

  __forceinline__ int64_t offset(int matrix, int row, int column) const {
    return (int64_t{matrix} * n + row) * n + column;
  }

  __forceinline__ const float* scales_of(int matrix, int row) const {
    return scales + (int64_t{matrix} * tiles + row) * kTile;
  }

  // The chunks of a row of tiles, from left to right.
  __forceinline__ Chunk* chunks_of(int matrix, int row) const {
    return chunks + (int64_t{matrix} * triangle(tiles) + triangle(row)) * kChunks;
  }

  // Word p is the first chunk of that row that publisher p has yet to publish.
  __forceinline__ int* progress_of(int matrix, int row) const {
    return counters + (kFirstProgress + int64_t{matrix} * tiles + row) * kCounterStride;
  }

  // By a whole warp.
  __forceinline__ int draw_ticket(Counter counter) const {
    return uniform(lane() == 0 ? atomicAdd(counters + counter * kCounterStride, 1) : 0);
  }
};

}  // namespace tiled
