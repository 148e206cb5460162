// Householder QR in FP32, for any matrix. A team keeps a strip of columns in registers, and no block barrier is needed.
#pragma once

#include <hone/math.cuh>
#include <hone/opaque.cuh>

#include "onchip/board.cuh"
#include "onchip/raw_reflector.cuh"
#include "pairwise.cuh"
#include "reflector.cuh"

namespace onchip {

// A thread has kSlots columns, and of each a quad of rows from each of kChunks chunks. Stage s is that of the
// reflectors whose pivots lie in chunk s, and leaves the chunks above alone.
template <int kLanes, int kChunks, int kSlots>
class Strip {
 public:
  static constexpr int kGroups = Team<kLanes>::kGroups, kWidth = kGroups * kSlots;
  static constexpr int kStageRows = Team<kLanes>::kIsWarp ? 4 * kLanes : kMostReflectors;
  static constexpr int kStages = std::min(kChunks, kMostReflectors / kStageRows);
  static constexpr int kAtOnce = kGroups > 1 && kSlots <= 2 ? 2 : 1;  // reflectors, where registers allow it
  static_assert(kStageRows % kWidth == 0, "a strip's pivots lie in one chunk");

  __forceinline__ Strip(const Job& job, Board& board, Team<kLanes>& team, int first)
      : job_(job), board_(board), team_(team), first_(first), pitch_(Board::pitch(job.m)) {
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      quads_[chunk] = held_shared(board.columns() + min(quad_of(chunk), pitch_ - 1));
    }
  }

  __forceinline__ void make_r(bool writes) {
    HONE_PHASE("scale");
    float unscale[kSlots], squares[kSlots];
    take_scaled(unscale);
    sum_squares<kChunks>(squares);
    factor_from<0>();

    HONE_PHASE("write R");
    team_.sync();
    if (!writes) return;
    for_entries<kStages>([&](float& entry, int row, int column) {
      if (row >= column) entry = row == column && row < job_.k ? board_.diagonal[row] : 0;
    });
    restore_norms<kStages>(squares, unscale);
    write<kStages>(job_.rt, job_.k, job_.n);
  }

  // Reflects the identity's columns backwards.
  // This team must have made the same strip of R, and so has seen all the reflectors that it needs.
  __forceinline__ void make_q() {
    HONE_PHASE("form Q");
    for_entries<kChunks>([&](float& entry, int row, int column) { entry = row == column; });
    reflect_back_from<kStages - 1>();

    HONE_PHASE("write Q");
    float ones[kSlots];
#pragma unroll
    for (float& one : ones) one = 1;
    restore_norms<kChunks>(ones, ones);
    write<kChunks>(job_.qt, job_.m, job_.k);
  }

 private:
  using Column = Quad[kChunks];

  __forceinline__ int column_of(int slot) const { return first_ + slot * kGroups + team_.group; }
  __forceinline__ int quad_of(int chunk) const { return chunk * team_.places() + team_.place; }

  template <int kCount, typename Visit>
  __forceinline__ void for_entries(Visit visit) {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
#pragma unroll
      for (int i = 0; i < 4 * kCount; ++i) visit(x_[slot][i / 4][i % 4], 4 * quad_of(i / 4) + i % 4, column_of(slot));
    }
  }

  template <int kFrom, int kTo = kChunks>
  static __forceinline__ float dot(const Column& x, const Column& y) {
    return pairwise_dot<4 * (kTo - kFrom)>([&](int i) { return x[kFrom + i / 4][i % 4]; },
                                           [&](int i) { return y[kFrom + i / 4][i % 4]; });
  }

  template <int kFrom>
  static __forceinline__ void subtract(Column& x, float multiple, const Column& v) {
#pragma unroll
    for (int i = 4 * kFrom; i < 4 * kChunks; ++i) x[i / 4][i % 4] = fmaf(-multiple, v[i / 4][i % 4], x[i / 4][i % 4]);
  }

  template <int kFrom>
  __forceinline__ void read(Column& x, int column) const {
#pragma unroll
    for (int chunk = kFrom; chunk < kChunks; ++chunk) x[chunk] = quads_[chunk][column * pitch_];
  }

  template <int kCount>
  __forceinline__ void sum_squares(float (&squares)[kSlots]) {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) squares[slot] = dot<0, kCount>(x_[slot], x_[slot]);
    team_.reduce(squares);
  }

  // Takes each column's largest entry to about 2^20. Columns beyond the matrix repeat its last, and are never written.
  __forceinline__ void take_scaled(float (&unscale)[kSlots]) {
    float largest[kSlots];
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      read<0>(x_[slot], min(column_of(slot), job_.n - 1));
      largest[slot] = pairwise<4 * kChunks>([&](int i) { return fabsf(x_[slot][i / 4][i % 4]); }, Max());
    }
    team_.reduce(largest, Max());
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      const PowerOfTwo power = normalizer<20>(largest[slot]);
      unscale[slot] = power.unscale;
#pragma unroll
      for (int i = 0; i < 4 * kChunks; ++i) x_[slot][i / 4][i % 4] *= power.scale;
    }
  }

  // Applies the kAtOnce reflectors from j on. A pair shares one round of sums, which is most of its latency.
  template <int kStage, bool kForwards>
  __forceinline__ void reflect(int j) {
    Column v[kAtOnce];
    float dots[kAtOnce * kSlots];
    const auto weights = load<kAtOnce>(board_.weights + j);
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) read<kStage>(v[i], i == 0 ? j : min(j + i, job_.k - 1));
#pragma unroll
    for (int i = 0; i < kAtOnce * kSlots; ++i) dots[i] = dot<kStage>(v[i / kSlots], x_[i % kSlots]);
    team_.reduce(dots);
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      float multiple = 0;
#pragma unroll
      for (int turn = 0; turn < kAtOnce; ++turn) {
        const int i = kForwards ? turn : kAtOnce - 1 - turn;
        const float product = dots[i * kSlots + slot];
        multiple = weights[i] * (turn == 0 ? product : fmaf(-multiple, board_.overlaps[j + 1], product));
        subtract<kStage>(x_[slot], multiple, v[i]);
      }
    }
  }

  // Takes the reflectors of the strips on the left as they come, and then makes its own.
  template <int kStage>
  __forceinline__ void factor_from() {
    HONE_PHASE("reflect");
    const int end = min(min(first_, job_.k), (kStage + 1) * kStageRows);
#pragma unroll 1
    for (int j = kStage * kStageRows; j < end; j += kAtOnce) {
      board_.ready[min(j + kAtOnce, end) - 1].wait(0);
      reflect<kStage, true>(j);
    }
    if (first_ < (kStage + 1) * kStageRows) {
      HONE_PHASE("make reflectors");
      make_reflectors<kStage, 0>();
    } else if constexpr (kStage + 1 < kStages) {
      factor_from<kStage + 1>();
    }
  }

  template <int kStage, int kSlot>
  __forceinline__ void make_reflectors() {
    const int begin = first_ + kSlot * kGroups, end = min(begin + kGroups, job_.k);
#pragma unroll 1
    for (int j = begin; j < end; ++j) make_reflector<kStage, kSlot>(j);
    if constexpr (kSlot + 1 < kSlots) make_reflectors<kStage, kSlot + 1>();
  }

  // Column j is in slot kSlot of one group. It is left as it is, so its next product is the reflectors' overlap.
  template <int kStage, int kSlot>
  __forceinline__ void make_reflector(int j) {
    const int owner = j & (kGroups - 1), pivot_place = j >> 2 & (kStageRows / 4 - 1), pivot = j - 4 * quad_of(kStage);
    Quad* const top = board_.columns() + j * pitch_;
    Column v;
#pragma unroll
    for (int chunk = kStage; chunk < kChunks; ++chunk) {
#pragma unroll
      for (int e = 0; e < 4; ++e) v[chunk][e] = chunk > kStage || e > pivot ? x_[kSlot][chunk][e] : 0;
      if (team_.group == owner && quad_of(chunk) < pitch_ - 1) quads_[chunk][j * pitch_] = v[chunk];
    }

    float dots[kSlots - kSlot], heads[kSlots - kSlot];  // with the column under the pivot, and in the pivot's row
#pragma unroll
    for (int slot = kSlot; slot < kSlots; ++slot) {
      const Quad& quad = x_[slot][kStage];
      const float even = j & 2 ? quad[2] : quad[0], odd = j & 2 ? quad[3] : quad[1];
      heads[slot - kSlot] = j & 1 ? odd : even;
    }
    float alpha, below;
    if constexpr (kGroups > 1) {  // the norm is summed while the column is on its way to the other groups
      float squares[1] = {dot<kStage>(v, v)};
      team_.sync();
      read<kStage>(v, j);
      alpha = __shfl_sync(kFullWarp, heads[0], pivot_place * kGroups + owner);
      team_.reduce(squares);
      below = __shfl_sync(kFullWarp, squares[0], owner);
    }
#pragma unroll
    for (int slot = kSlot; slot < kSlots; ++slot) dots[slot - kSlot] = dot<kStage>(v, x_[slot]);
    team_.reduce_and_pick(dots, heads, pivot_place);
    if constexpr (kGroups == 1) alpha = heads[0], below = dots[0];

    const RawReflector reflector(alpha, below);
    if constexpr (Team<kLanes>::kIsWarp) team_.sync();  // a larger team has just met
#pragma unroll
    for (int i = 0; i < kSlots - kSlot; ++i) dots[i] = fmaf(reflector.head, heads[i], dots[i]);
    if (team_.place == 0 && team_.group == (owner & -kAtOnce)) {
      reinterpret_cast<float*>(top)[j] = reflector.head;
      board_.weights[j] = reflector.weight, board_.diagonal[j] = reflector.beta;
      if constexpr (kAtOnce == 2) board_.overlaps[j] = dots[0];
      board_.ready[j].arrive();
    }
#pragma unroll
    for (int e = 0; e < 4; ++e) v[kStage][e] = e == pivot ? reflector.head : v[kStage][e];
#pragma unroll
    for (int slot = kSlot + (kGroups == 1); slot < kSlots; ++slot) {
      const float weight = slot > kSlot || team_.group > owner ? reflector.weight : 0;
      subtract<kStage>(x_[slot], weight * dots[slot - kSlot], v);
    }
  }

  template <int kStage>
  __forceinline__ void reflect_back_from() {
    const int last = min(min(first_ + kWidth, job_.k), (kStage + 1) * kStageRows) - 1;
#pragma unroll 1
    for (int j = last & -kAtOnce; j >= kStage * kStageRows; j -= kAtOnce) reflect<kStage, false>(j);
    if constexpr (kStage > 0) reflect_back_from<kStage - 1>();
  }

  // Gives the first kCount chunks of each column back the sum of squares that they should have kept, and unscales them.
  template <int kCount>
  __forceinline__ void restore_norms(const float (&wanted)[kSlots], const float (&unscale)[kSlots]) {
    float squares[kSlots];
    sum_squares<kCount>(squares);
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      const float gain = gain_to_restore(wanted[slot], squares[slot]);
#pragma unroll
      for (int i = 0; i < 4 * kCount; ++i) {
        float& entry = x_[slot][i / 4][i % 4];
        entry = fmaf(entry, gain, entry) * unscale[slot];
      }
    }
  }

  template <int kCount>
  __forceinline__ void write(float* out, int rows, int columns) const {
    if (lines_align<4>(out, rows)) {
      store_pieces<kCount, 4>(out, rows, columns);
    } else {
      store_pieces<kCount, 1>(out, rows, columns);
    }
  }

  template <int kCount, int kPiece>
  __forceinline__ void store_pieces(float* out, int rows, int columns) const {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      float* const top = out + (column_of(slot) * rows + 4 * team_.place);
      const int valid = column_of(slot) < columns ? rows - 4 * team_.place : 0;
#pragma unroll
      for (int i = 0; i < 4 * kCount; i += kPiece) {
        const int row = i / 4 * 4 * team_.places() + i % 4;
        if (row < valid) store(top + row, load<kPiece>(&x_[slot][i / 4][i % 4]));
      }
    }
  }

  const Job& job_;
  Board& board_;
  Team<kLanes>& team_;
  const int first_, pitch_;
  Quad* quads_[kChunks];  // this thread's, in column 0
  Column x_[kSlots];
};

// The whole block calls this, and is made of whole teams. A strip waits only for strips on its left, and every team
// takes its strips from left to right.
//
// A matrix may have twin blocks, in the grid's second dimension. Both make all reflectors. Of each strip, one twin
// writes R and the other forms Q, in a pattern that spreads that work over the four schedulers.
template <int kLanes, int kChunks, int kSlots>
__forceinline__ void factor_by_reflectors(const Job& job, int team_warps) {
  using OwnStrip = Strip<kLanes, kChunks, kSlots>;
  HONE_PHASE("fill");
  Board& board = *dynamic_shared<Board>();
  board.fill(job);
  Team<kLanes> team(team_warps, board.exchange);
  const int start = team.index * OwnStrip::kWidth, step = blockDim.x / team.threads() * OwnStrip::kWidth;
  const bool forms_q = job.qt != nullptr && (team.index + team.index / 4) % gridDim.y == blockIdx.y;
  const bool writes_r = gridDim.y == 1 || !forms_q;
  for (int first = start; first < job.n; first += step) OwnStrip(job, board, team, first).make_r(writes_r);
  if (!forms_q) return;
  for (int first = start; first < job.k; first += step) OwnStrip(job, board, team, first).make_q();
}

}  // namespace onchip
