// Who has which strip, what the warps of a block share, and the scales that keep FP16 in range.
#pragma once

#include <hone/bulk.cuh>
#include <hone/math.cuh>

#include "pairwise.cuh"
#include "ring/squares.cuh"

namespace ring {

constexpr int kPanels = 11, kLast = kPanels - 1;
constexpr int kBlocks = 3, kHolders = 2;  // for a matrix, and warpgroups in a block
constexpr int kGroupWarps = 4, kGroupThreads = 32 * kGroupWarps;
constexpr int kParked = 3;  // a holder's squares that are in shared memory instead of registers

// Two halves keep 22 bits from 2^-3 to 2^16, and lose at most 2^-25 below that. With these scales, such a loss in any
// operand changes a column by well under eps of its norm. guards.cuh keeps the operands from overflowing.
constexpr int kNormExponent = 13;       // every column but a zero one is scaled to a norm from 2^13 to 2^14
constexpr float kVScale = 0x1p13f;      // of V, which makes it as large as the columns
constexpr float kMScale = 0x1p32f;      // of M, which goes as their inverse square
constexpr float kDotScale = 0x1p-14f;   // of C'Y, which is under 2^29
constexpr float kWeightScale = 0x1p9f;  // of C'Y M, which is under 2^7

// A matrix is the bottom right corner of kPanels x kPanels squares, from strip `first` on.
struct Job {
  const TensorMap& a;
  int matrix, n, first;
  float *h, *tau;  // of the batch

  // Code that has to come from DRAM runs at a fifth of its speed, and the first two panels would wait for it. So three
  // spare blocks run parts of it ahead of the others, on whatever their memory holds, only to bring it into the L2
  // cache. They wait for no input and no other block, and write nothing but a mail of their own, which nobody reads.
  bool rehearses;

  __forceinline__ void await(Barrier& event, int phase = 0) const {
    if (!rehearses) event.wait(phase);
  }
  __forceinline__ int start_of(int strip) const { return (strip - first) * kWidth; }
  __forceinline__ int64_t row_of(int square) const { return int64_t{matrix} * n + start_of(square); }
  __forceinline__ float* corner(int square, int strip) const { return h + row_of(square) * n + start_of(strip); }
};

__forceinline__ int own_block() { return blockIdx.y; }
__forceinline__ bool owns(unsigned strip) { return strip % kBlocks == own_block(); }

// A holder has a strip on each of two sides. One that would lie beyond the matrix repeats the first.
__forceinline__ int strip_of(int holder, int side) {
  const int first = own_block() + 2 * kBlocks * holder;
  return side == 1 && first + kBlocks < kPanels ? first + kBlocks : first;
}

// On the chip a strip's columns lie in spots, where each eight are in the order 0 4 1 5 2 6 3 7. A tensor core's sums
// give lane t the spots 2t and 2t + 1, so four neighbouring columns of them are an operand as they are.
constexpr int column_at(int spot) { return (spot & 24) + (spot & 1) * 4 + (spot >> 1 & 3); }
constexpr int spot_of(int column) { return (column & 24) + (column & 3) * 2 + (column >> 2 & 1); }

// A thread's place in its warpgroup. It comes through shuffles, so what follows from it is worked out after that point.
// The compiler would else move the addresses of all phases out of the loop over panels, and run out of registers.
struct Seat {
  const int lane = __shfl_sync(kFullWarp, threadIdx.x, threadIdx.x % 32) & 31, part = uniform(warp()) & kGroupWarps - 1;

  __forceinline__ int member() const { return 32 * part + lane; }

  // As in the tensor cores' layouts, a lane is 4g + t.
  __forceinline__ int g() const { return lane >> 2; }
  __forceinline__ int t() const { return lane & 3; }

  // Two of the factorers' warps share P'P, and two M. Each has half of the columns, and counts the eights of rows from
  // its own half on.
  __forceinline__ bool has_gram() const { return part < 2; }
  __forceinline__ int half() const { return part & 1; }
  __forceinline__ int row_spot(int eight) const { return 8 * (eight ^ 2 * half()) + g(); }
};

// The named barriers from this one on hand over a panel's squares, and then serve its elimination.
constexpr int kFirstSpareBarrier = 2;

__forceinline__ void meet_factorers() { barrier_sync(1, kGroupThreads); }

// Panel k's head is M and its top square, and its body is the squares under those.
struct PanelSquares {
  SplitSquare* places;

  __forceinline__ SplitSquare& m(int k) const { return places[k]; }
  __forceinline__ SplitSquare& operator[](int square) const { return places[square + 1]; }
};

constexpr int kPivots = 4, kRounds = kWidth / kPivots;  // of the elimination
using Four = Vector<double, kPivots>;

// A square in FP64. One index is that of a pivot, and the other a spot.
struct Table {
  Four rounds[kRounds][kWidth];

  __forceinline__ double& at(int pivot, int spot) { return rounds[pivot >> 2][spot][pivot & 3]; }
};

// What the guards know of a spot of a panel.
struct alignas(16) Measures {
  float of_m[2];  // the squares in its row of M, as each half has them
  float squares;  // of its column of P
  float of_gram;  // the squares off the diagonal of P'P. Even spots have the first half's, and odd ones the second's
};

constexpr int kGramTiles = 6;  // of 16 x 8 entries. Symmetry gives the other two

// The factorers' own memory. elimination.cuh says what the tables hold.
struct Tables {
  union {
    Vector<double, 2> partial_gram[kGroupWarps][kGramTiles][2][32];
    struct {
      Table solved, m;
      Four scales[kRounds];             // of the rows of B's blocks
      Four u_blocks[kRounds][kPivots];  // on the diagonal of U
      Measures measures[kWidth];
      Vector<int, kGroupWarps> votes;
      float2 partial_dots[2][kGroupWarps][32];  // for plain.cuh
    };
  };
  Table r, found;
  Four r_diagonal[kRounds], gram_blocks[2][kPivots];
  float squares[kWidth];  // of P's columns, by spot
};

// Each barrier serves one panel, once.
struct Events {
  Barrier room;        // its place in shared memory is free
  Barrier body;        // P is there
  Barrier top, m;      // the two parts of the head are there
  Barrier weighed;     // its gauges are there, and whether it is in doubt
  Barrier judged;      // if it is in doubt: the holders have judged Y and M, and nothing reads them meanwhile
  Barrier reflectors;  // V and T have taken their places

  __forceinline__ Barrier& part_of_head(Seat seat) { return seat.has_gram() ? top : m; }
};

// A column is multiplied by two powers of two, as their product may be beyond FP32.
struct alignas(8) ColumnScale {
  float coarse, fine;

  __forceinline__ float undo(float x) const { return x * normalizer(fine).scale * normalizer(coarse).scale; }
};

struct Memory {
  SplitSquare squares[kBlocks * kPanels + 1];  // three panels take turns
  Vector<float, 4> parked[kHolders][kParked][4][kGroupThreads];
  Tables tables;
  ColumnScale scales[2 * kHolders][kWidth];  // of the columns of the block's strips
  Vector<float, 2> gauges[kBlocks][kWidth];  // by which the holders judge a panel
  Events events[kPanels];
  Barrier arrived, unloaded;  // a holder's input, with a phase for each, and the first holder's
  unsigned refused;           // a bit for each panel
  bool in_doubt[kBlocks];

  __forceinline__ PanelSquares panel(unsigned k) { return {squares + k % kBlocks * kPanels}; }
};
static_assert(sizeof(Memory) <= 232448, "a block must fit a Hopper card");

// By a whole warp, where a lane has a barrier. A block barrier must follow.
__forceinline__ void init_events(Memory& memory, const Job& job, int k) {
  const auto appliers = [](int panel) { return kGroupWarps * ((panel < strip_of(0, 1)) + (panel < strip_of(1, 1))); };
  Events& events = memory.events[k];
  int count = 1;
  if (lane() == 0) count = k < job.first + kBlocks ? kGroupWarps : max(appliers(k - kBlocks), 1);
  if (lane() == 1 && owns(k)) count = 2 * kGroupWarps;
  if (lane() == 2 || lane() == 3) count = kGroupWarps / 2;
  if (lane() == 5) count = max(appliers(k) + owns(k), 1);
  if (lane() < 7) (&events.room)[lane()].init(count);
  if (threadIdx.x == 0) memory.refused = memory.in_doubt[job.first % kBlocks] = false;
  show_to_async_units();
}

template <typename T>
__forceinline__ T pick(int index, T first, T second, T third, T fourth) {
  return index == 3 ? fourth : index == 2 ? third : index == 1 ? second : first;
}

// Keeps the compiler from putting off the work on a value until it is used.
template <typename Real>
__forceinline__ void settle(Real& value) {
#ifndef HONE_EMULATOR
  if constexpr (sizeof(Real) == 8) {
    asm volatile("" : "+d"(value));
  } else {
    asm volatile("" : "+r"(reinterpret_cast<int&>(value)));
  }
#endif
}

// One arrival for a whole warp.
__forceinline__ void announce(Barrier& event) {
  __syncwarp();
  if (lane() == 0) event.arrive();
}

// Word i of both halves as two floats. Their sums are exact.
__forceinline__ Vector<float, 2> joined(const Halves& halves, int i) {
  const float2 high = unpack_halves(halves.high[i]), low = unpack_halves(halves.low[i]);
  return {high.x + low.x, high.y + low.y};
}

// Word i has rows 8 eight + 2t and the next, of spot 8i + g. kTransposed exchanges g with 2t and the next.
template <bool kTransposed>
__forceinline__ Halves load_eight_rows(Seat seat, const SplitSquare& square, int eight) {
  const Piece* high = &square.pieces[eight][0][seat.lane];
  return {load_matrices<kTransposed>(high), load_matrices<kTransposed>(high + kToLow)};
}

// This lane names the piece that store_matrices() asks of it.
__forceinline__ void store_halves(Piece& high, const Halves& halves) {
  store_matrices(&high, halves.high), store_matrices(&high + kToLow, halves.low);
}

}  // namespace ring
