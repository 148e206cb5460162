// What the parts of the kernel share: sizes, barriers, and shared memory.
#pragma once

#include <hone/bulk.cuh>
#include <hone/mma_f16.cuh>
#include <hone/opaque.cuh>
#include <hone/reduce.cuh>
#include <hone/sync.cuh>
#include <hone/wgmma.cuh>

constexpr int kN = 512;
constexpr int kWidth = 32, kPanels = kN / kWidth;  // a panel's columns, and so its reflectors
constexpr int kBandRows = 32;                      // the two warpgroups of workers take bands of rows in turn
constexpr int kTileRows = 16;                      // a warp's part of a panel at one time
constexpr int kWorkerWarps = 8, kWorkers = 32 * kWorkerWarps, kThreads = kWorkers + 128;

enum NamedBarrier {
  kWorkersMeet = 1,
  kGramSummed,
  kGramTotalled,
  kStageSolved,                      // one for each square of the elimination
  kStageUpdated = kStageSolved + 2,  // likewise
  kTwinsMeet = kStageUpdated + 2,    // one for each pair of twins
};

__forceinline__ int lane() { return thread_from_here() % 32; }

// For a tight loop. The shuffle keeps it in a register.
__forceinline__ int held_lane() { return __shfl_sync(kFullWarp, lane(), lane()); }

// The shuffle tells the compiler that all lanes agree.
__forceinline__ int warp() { return __shfl_sync(kFullWarp, static_cast<int>(threadIdx.x) / 32, 0); }

__forceinline__ void workers_meet() { barrier_sync(kWorkersMeet, kWorkers); }

// One for the warp, once all of its lanes are here.
__forceinline__ void warp_arrives(Barrier& barrier) {
  __syncwarp();
  if (lane() == 0) barrier.arrive();
}

// Rows of 128 bytes, swizzled as in a Tile.
template <typename T, int kRows>
struct alignas(1024) Swizzled {
  static constexpr int kColumns = 128 / sizeof(T);
  T values[kRows][kColumns];

  // `first` is a multiple of 8. It is given apart, since the swizzle does not depend on it.
  __forceinline__ T& at(int first, int row, int column) {
    return (values + first)[row][column ^ (row & 7) * (kColumns / 8)];
  }
};

// 32 columns of a matrix.
using Columns = Swizzled<float, kN>;

// A panel's I - V T V' for the tensor cores: the rows of V and then those of T, each as 32 high halves and 32 low
// halves. Rows above the panel's top square are unused.
using Packed = Swizzled<uint32_t, kN + kWidth>;

// V and T are packed times this, which keeps their low halves from underflow. No entry of either is above 4.
constexpr float kPackedScale = 0x1p12f;

// The elimination takes the identity times this. What a line held before then vanishes in the rounding.
constexpr double kSwamp = 0x1p100, kUnswamp = 1 / kSwamp;
constexpr int kSquareStride = kWidth + 1;

enum Factor { kOfR, kOfU, kOfL, kFactors };

// What the elimination makes of a panel, with a square for each factor:
//   0. R, and under the diagonal the transpose of inverse(R), times kSwamp.
//   1. U, and under the diagonal the transpose of -S inverse(L'), times kSwamp.
//   2. In row j, column j of inverse(U) up to the diagonal, and of L after it.
struct Factors {
  double squares[kFactors][kWidth][kSquareStride];
  double diagonals[2][kWidth];  // of the inverses in the first two
};

constexpr int kGramProducts = 5;

constexpr int kStage = 4;  // pivots that are eliminated together

enum Square { kGram, kTop };

constexpr int kWorkingStride = kWidth + 2, kSolvedStride = kWidth + 4;  // these avoid bank conflicts
using WorkingSquare = double[kWidth][kWorkingStride];

struct GramScratch {
  double partial[4][kGramProducts][4][32];         // each warp's part of P'P
  WorkingSquare squares[2];                        // up to date in the rows and columns of the next stage
  double solved[kFactors][kStage][kSolvedStride];  // a stage's part of the factors
};

struct PlainScratch {
  float2 partial[2][kWorkerWarps][32];
  float t[kWidth][kSquareStride];
};

union Inbox {
  Packed packed;
  Columns columns;   // only in the first inbox
  GramScratch gram;  // only in the second, which then takes the panel's own reflectors
};

// The factors take the place of what twins trade, and the plain method's scratch takes that of the factors.
struct Shared {
  Inbox inbox[2];
  Columns panel;
  union {
    Vector<float, 4> traded[kWorkerWarps][4][32];
    Factors factors;
    PlainScratch plain;
  };
  float peaks[2][2 * kWidth];    // each warpgroup's largest entry in each column of the next strip
  float squares[2][2 * kWidth];  // each warpgroup's part of a scaled column's squared norm
  float unscale[2 * kWidth];     // takes a column of R back to the scale of A
  float tau[kWidth];
  Barrier filled[2], emptied[2];  // an inbox, by the courier and by the workers
  Barrier factored, sent;         // a panel, by the workers and by the courier
  bool tame;                      // whether the panel's factors are accurate enough
  int next_tile;                  // of V that no warp has claimed
  int next_matrix;
};

__forceinline__ Shared& shared() { return *dynamic_shared<Shared>(); }

// Whether the next strip is all zeros. Its panels then need no work. For a whole warp.
__forceinline__ bool strip_is_blank() {
  const Vector<float, 4> peaks = load<4>(&shared().peaks[0][0] + 4 * lane());
  return __all_sync(kFullWarp, peaks[0] + peaks[1] + peaks[2] + peaks[3] == 0);
}

// The workers' side of the two inboxes.
class Receiver {
 public:
  __forceinline__ Inbox& open(int box) {
    shared().filled[box].wait(phases_ >> box);
    phases_ ^= 1 << box;
    return shared().inbox[box];
  }

  __forceinline__ void close(int box) { warp_arrives(shared().emptied[box]); }

 private:
  int phases_ = 0;  // a bit for each
};
