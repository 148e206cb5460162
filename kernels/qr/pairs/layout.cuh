// What the parts of the kernel share: sizes, how rows are dealt, barriers, and shared memory.
//
// A matrix is taken as the lower right corner of one with kRows rows, so its panels count from a `first_panel`.
// Bands of 32 rows go round four seats, the warpgroups of workers in the two blocks, so that all stay busy as the top
// rows are finished. Band p has the top square of panel p. A block keeps only its own bands, one after the other.
#pragma once

#include <hone/bulk.cuh>
#include <hone/mma_f16.cuh>
#include <hone/opaque.cuh>
#include <hone/reduce.cuh>
#include <hone/sync.cuh>
#include <hone/wgmma.cuh>

#include "bands.cuh"
#include "uniform.cuh"

constexpr int kRows = 1024, kBlockRows = kRows / 2;
constexpr int kWidth = 32, kPanels = kRows / kWidth;  // a panel's columns, and a band's rows
constexpr int kBands = kBlockRows / kWidth;           // of a block
constexpr int kSeats = 4, kSteps = kPanels / kSeats;  // a step has one band of each seat
constexpr int kStepRows = 2 * kWidth;                 // in a block
constexpr int kWorkerWarps = 8, kWorkers = 32 * kWorkerWarps, kThreads = kWorkers + 128;

__forceinline__ int block_rank() { return blockIdx.x % 2; }
__forceinline__ int seat_of(int group) { return 2 * group + block_rank(); }
__forceinline__ bool has_top(int panel) { return (panel & 1) == block_rank(); }

// The first that the block, or one of its warpgroups, has from a panel's top square down.
__forceinline__ int first_band(int panel) { return (panel + 1 - block_rank()) >> 1; }
__forceinline__ int first_step(int group, int panel) { return (panel + kSeats - 1 - seat_of(group)) >> 2; }

enum NamedBarrier {
  kWorkersMeet = 1,
  kGramSummed,
  kGramTotalled,
  kStageSolved,                      // one for each square of the elimination
  kStageUpdated = kStageSolved + 2,  // likewise
  kTwinsMeet = kStageUpdated + 2,    // one for each pair of twins
};

__forceinline__ void workers_meet() { barrier_sync(kWorkersMeet, kWorkers); }

// A block's rows of 32 columns.
using Columns = Swizzled<float, kBlockRows>;

// For the tensor cores, a row of V or T is 32 high halves and then 32 low halves. Rows above the top square are unused.
using PackedV = Swizzled<uint32_t, kBlockRows>;
using PackedBand = Swizzled<uint32_t, kWidth>;

// V and T are packed times this, which keeps their low halves from underflow. No entry of either is above 4.
constexpr float kPackedScale = 0x1p12f;

// The elimination takes the identity times this. What a line held before then vanishes in the rounding.
constexpr double kSwamp = 0x1p100, kUnswamp = 1 / kSwamp;

enum Factor { kOfR, kOfU, kOfL, kFactors };

// What the elimination makes of a panel, with a square for each factor:
//   0. R above the diagonal, and from there down the transpose of inverse(R), times kSwamp.
//   1. U above the diagonal, and from there down the transpose of -S inverse(L'), times kSwamp.
//   2. In row j, column j of -inverse(U) times kSwamp up to the diagonal, and of L after it.
struct alignas(16) Factors {
  static constexpr int kStride = kWidth + 4;

  double squares[kFactors][kWidth][kStride];
  double diagonals[2][kWidth];  // of R and U

  // Where row j lies. This order, with that stride, avoids bank conflicts.
  static constexpr int slot(int j) { return j & ~3 | j << 1 & 2 | j >> 1 & 1; }

  // `first` is a multiple of 4.
  __forceinline__ double* row(int square, int first, int j) { return (squares[square] + first)[slot(j)]; }
};

constexpr int kGramProducts = 5;
constexpr int kStage = 4;  // pivots that are eliminated together

enum Square { kGram, kTop };

constexpr int kWorkingStride = kWidth + 2;  // avoids bank conflicts
using WorkingSquare = double[kWidth][kWorkingStride];

struct GramScratch {
  double partial[4][kGramProducts][4][32];  // each warp's part of P'P
  double of_peer[kGramProducts][4][32];     // the other block's
  WorkingSquare squares[2];                 // up to date in the rows and columns of the next stage
};

constexpr int kParked = 32;

// The other block may write to the sums while this one still eliminates, so they lie behind that scratch.
struct PlainScratch {
  union {
    GramScratch unused;
    float parked[kParked][kWorkers];  // entries of the strip that have had to make room
  };
  float2 sums[2][kWorkerWarps + 1][32];  // of each warp, and of the other block
};

union Bay {
  Columns columns;
  PackedV v;
  GramScratch scratch;
  PlainScratch plain;
};

// Twins are the two warps of a block that have the same columns. Each adds up half of their weights.
struct Trade {
  using Half = Vector<float, 4>[2][32];

  Half of_twin[kWorkerWarps];
  Half of_peer[2][kWorkerWarps];  // rounds alternate, since the other block may be one ahead
};

// Where a strip lies. `panel` is its left one, and is beyond the last if no strip is left.
struct alignas(8) Place {
  int matrix, panel;

  __forceinline__ bool exists() const { return panel < kPanels; }
};

// The three bays, in the order in which they are filled. While a strip is reflected, V moves through all of them.
// While it is factored, they have the next strip's columns, a panel, and that panel's scratch and then its V.
struct BayOrder {
  unsigned digits;

  constexpr BayOrder(unsigned first, unsigned second, unsigned third) : digits(first | second << 4 | third << 8) {}
  BayOrder() = default;

  __forceinline__ unsigned first() const { return digits & 15; }
  __forceinline__ unsigned second() const { return digits >> 4 & 15; }
  __forceinline__ unsigned third() const { return digits >> 8; }

  __forceinline__ void rotate() { digits = digits >> 4 | first() << 8; }

  // After a strip. Its last V leaves before its last panel.
  __forceinline__ void reopen() { *this = {first(), third(), second()}; }
};

constexpr BayOrder kFirstOrder = {0, 1, 2};

// Unless it says otherwise, a barrier has one phase for each panel that the pair factors.
struct Signals {
  // From the loader.
  Barrier loaded[2];       // for each posted panel, in turn: its V, and its T unless it is a strip's first
  Barrier first_t_loaded;  // for each strip that has such panels
  Barrier columns_loaded;

  // From the workers.
  Barrier weighed;   // for each posted panel: its T has been used, and so has the V before it
  Barrier taken;     // the next strip's columns are in registers
  Barrier laid;      // R is final above the top square
  Barrier factored;  // and so is all the rest

  // From the storer.
  Barrier v_stored, panel_stored;

  // From the other block.
  Barrier claimed;       // a strip's place
  Barrier traded[2][4];  // a round of weights, for a pair of twins
  Barrier measured;      // the peaks of the next strip's columns
  Barrier compared;      // the panel's squared norms
  Barrier summed;        // its Gram matrix and top square
  Barrier reduced[2];    // the plain method's sums, for each column
  Barrier vacated;       // it has done with the panel, so its shared memory may be written to again

  // By one thread, before the pair meets. Each of the workers' warps arrives at theirs, and one thread at the others.
  __forceinline__ void init() {
#pragma unroll 1
    for (Barrier* barrier = loaded; barrier <= &vacated; ++barrier) {
      barrier->init(barrier >= &weighed && barrier <= &factored ? kWorkerWarps : 1);
    }
    show_to_async_units();
  }
};

struct Reflecting {
  Trade trade;
  PackedBand odd_t;
};

struct Factoring {
  union {
    Factors factors;
    float plain_t[kWidth][kWidth + 1];
  };
  float gain[kWidth];  // the multiple of itself that gives a column of R back its norm
  float tau[kWidth];
};

static_assert(sizeof(Factors) >= sizeof(Trade), "the storer reads tau while the next trade goes on");

struct Shared {
  Bay bays[3];
  PackedBand t;  // of the pair's own panels, and of the posted ones with even numbers
  union {
    Reflecting reflecting;
    Factoring factoring;
  };
  float peaks[2][kSeats][kWidth];  // [half of the next strip] each seat's largest entry in each column
  float squares[2][2][kWidth];     // [half][warpgroup] its part of a scaled column's squared norm
  float2 norms[kSeats][kWidth];    // the same for a panel, and what has become of it
  float unscale[2][kWidth];        // [half] takes a column of R back to the scale of A
  Signals signals;
  Place places[2];  // strips take turns
  BayOrder order;   // while a strip is factored
  int token;        // comes with `vacated`
  bool blank;       // whether the strip is all zeros
  bool tame;        // whether the panel's factors will do
};

static_assert(sizeof(Shared) <= 232448, "it must fit a Hopper card");

__forceinline__ Shared& shared() { return *dynamic_shared<Shared>(); }
__forceinline__ Signals& signals() { return shared().signals; }
__forceinline__ Factoring& factoring() { return shared().factoring; }
__forceinline__ Bay& bay(int index) { return shared().bays[index]; }
__forceinline__ PackedBand& t_of(int panel) { return panel & 1 ? shared().reflecting.odd_t : shared().t; }

// For a whole warp. Lanes read different words, or the compiler would drop the shuffles and still not know that a
// branch on the result keeps the warp together. It would then use no uniform registers in the workers' loop.
__forceinline__ Place place_of_turn(unsigned turn) {
  const Place& place = shared().places[turn % 2];
  const int word = *(lane() % 2 == 0 ? &place.matrix : &place.panel);
  return {__shfl_sync(kFullWarp, word, 0), __shfl_sync(kFullWarp, word, 1)};
}

// A strip of zeros stays one, and so meets only the panels that were on their way before that was known.
constexpr int kPanelsOfBlank = 2;
