// What the parts of the kernel share: sizes, barriers, and shared memory.
#pragma once

#include <hone/bulk.cuh>
#include <hone/mma_f16.cuh>
#include <hone/opaque.cuh>
#include <hone/reduce.cuh>
#include <hone/sync.cuh>
#include <hone/wgmma.cuh>

#include "bands.cuh"

constexpr int kN = 512;
constexpr int kWidth = 32, kPanels = kN / kWidth;  // a panel's columns, and so its reflectors
constexpr int kBandRows = 32;                      // the two warpgroups of workers take bands of rows in turn
constexpr int kWorkerWarps = 8, kWorkers = 32 * kWorkerWarps, kThreads = kWorkers + 128;

enum NamedBarrier {
  kWorkersMeet = 1,
  kGramSummed,
  kGramTotalled,
  kFirstQuarterDone,
  kDotsOffered,                     // one for each warpgroup that makes the weights
  kWeightsMade = kDotsOffered + 2,  // likewise
};

// The shuffle tells the compiler that all lanes agree.
__forceinline__ int warp() { return __shfl_sync(kFullWarp, static_cast<int>(threadIdx.x) / 32, 0); }

__forceinline__ void workers_meet() { barrier_sync(kWorkersMeet, kWorkers); }

// 32 columns of a matrix.
using Columns = Swizzled<float, kN>;

// A panel's I - V T V' for the tensor cores: the rows of V and then those of T, each as 32 high halves and 32 low
// halves. Rows above the panel's top square are unused.
using Packed = Swizzled<uint32_t, kN + kWidth>;

// V and T are packed times this, which keeps their low halves from underflow. No entry of either is above 4.
constexpr float kPackedScale = 0x1p12f;

constexpr int kGramProducts = 5;

constexpr int kStage = 4, kStages = kWidth / kStage;  // a stage's pivots are eliminated together

enum Square { kGram, kTop, kSquares };
enum Factor { kOfR, kOfU, kOfL, kFactors };

// What the elimination announces for each stage.
enum Progress { kRowsOfR, kFirstQuarter, kRowsOfAll, kKindsOfProgress };

// These avoid most bank conflicts. A factor's rows also have room for one block of eight that means nothing.
constexpr int kFactorStride = kWidth + 12, kTotalStride = kWidth + 17, kResultStride = kWidth + 8;

struct GramScratch {
  union {
    double partial[4][kGramProducts][4][32];          // each warp's part of P'P
    double factors[kFactors][kWidth][kFactorStride];  // R, U and L', with nothing of use under the diagonal
  };
  double totals[kWidth * kTotalStride];    // P'P
  double inverses[kSquares][kStages][32];  // of each stage's corners, with an entry for each lane
  double corners[kSquares][2][8][kStage];  // of even and odd stages, on their way to all lanes
  double rows[2][8][kWidth / 2 + 4];       // of the top square, likewise

  static constexpr int place_in_total(int row, int column) { return row * kTotalStride + column + (column >> 3); }
  __forceinline__ double& total(int row, int column) { return totals[place_in_total(row, column)]; }
};

// inverse(U) is kept times this, and so makes up for widen_low().
constexpr double kUndoWidenLow = 0x1p896;

// What the elimination leaves for the rest of the panel.
struct Results {
  double u_inverse[kWidth][kResultStride];  // transposed
  float top[kWidth][kResultStride];         // R as scaled, and V under it
  float t[kWidth][kResultStride];
};

constexpr int kPlainStride = kWidth + 1;

struct PlainScratch {
  float2 partial[2][kWorkerWarps][32];
  float t[kWidth][kPlainStride];
};

union Inbox {
  Packed packed;
  Columns columns;   // only in the first inbox
  GramScratch gram;  // only in the second, which then takes the panel's own reflectors
};

// Earlier panels come through three boxes in turn: the two inboxes, and the panel's place while that is free.
constexpr int kBoxes = 3;

// The `last` panel keeps out of the first box, which is to get new columns meanwhile.
constexpr int next_box(int box, bool last) { return box + 1 < kBoxes ? box + 1 : last ? 1 : 0; }

struct Shared {
  Inbox inbox[2];
  Columns panel;
  union {
    Vector<uint32_t, 4> traded[2][4][128];  // dots and weights, for each warpgroup that makes the weights
    Results results;
    PlainScratch plain;
  };
  float peaks[2][2 * kWidth];      // each warpgroup's largest entry in each column of the next strip
  float squares[2][2 * kWidth];    // each warpgroup's part of a scaled column's squared norm
  float squares_after[2][kWidth];  // the same for the panel's columns, once they have been reflected
  float unscale[2 * kWidth];       // takes a scaled column back to the scale of A
  float restore[kWidth];           // the same for the panel's columns of R, to which it also gives the norms of A's
  float tau[kWidth];
  alignas(16) int objections[3];                // of the followers to the panel's factors
  Barrier filled[kBoxes], emptied[kBoxes];      // by the courier and by the workers
  Barrier factored, sent;                       // a panel, by the workers and by the courier
  Barrier progress[kKindsOfProgress][kStages];  // only whole strips skip these, so a panel's parity is their phase
  int next_matrix;
};

__forceinline__ Shared& shared() { return *dynamic_shared<Shared>(); }

// The third box is a band short. It never gets the first panel, and no other uses the first band.
__forceinline__ Packed& packed_in(int box) {
  constexpr int kLastStart = sizeof(Shared::inbox) + sizeof(Columns) - sizeof(Packed);
  return *reinterpret_cast<Packed*>(dynamic_shared<char>() + min(box * int{sizeof(Inbox)}, kLastStart));
}

// Whether the next strip is all zeros, NaNs aside. Its panels then need no work. For a whole warp.
__forceinline__ bool strip_is_blank() {
  const Vector<float, 4> peaks = load<4>(&shared().peaks[0][0] + 4 * lane());
  return __all_sync(kFullWarp, peaks[0] + peaks[1] + peaks[2] + peaks[3] == 0);
}

// The workers' side of the boxes.
class Receiver {
 public:
  __forceinline__ void open(int box) {
    shared().filled[box].wait(phases_ >> box);
    phases_ ^= 1 << box;
  }

  __forceinline__ void close(int box) { warp_arrives(shared().emptied[box]); }

  __forceinline__ void wait_until_all_closed(int box) const { shared().emptied[box].wait((phases_ >> box) + 1); }

 private:
  int phases_ = 0;  // a bit for each
};
