// The 64 columns that the workers hold in registers, and their way in and out.
//
// The strip is transposed, in the layout of wgmma's sums. A thread has parts of two columns, 32 apart: the near one is
// in the next panel to be factored, and the far one in the panel after it. The two warpgroups have the same columns
// in different bands of rows.
#pragma once

#include <hone/math.cuh>

#include "pairwise.cuh"
#include "reflector.cuh"
#include "sweep/layout.cuh"

constexpr int kSlotRows = 2 * kBandRows, kSlots = kN / kSlotRows;  // a slot has one band of each warpgroup
constexpr int kEntries = 8 * kSlots;                               // of a column, in a thread

enum Side { kNear, kFar };

struct Strip {
  BandSums bands[kSlots];

  __forceinline__ float& entry(int side, int i) { return bands[i / 8][i % 8 / 2 * 4 + side * 2 + i % 2]; }

  // The first row of entry i's group of eight, in the first warpgroup.
  static constexpr int first_row(int i) { return i / 8 * kSlotRows + i % 8 / 2 * 8; }

  // That a warpgroup has from a panel's top square down.
  static __forceinline__ int first_slot(int group, int panel) { return (panel + 1 - group) >> 1; }

  static __forceinline__ int column() { return thread_from_here() % 128 / 4; }

  // This warpgroup's part of a column's squared norm.
  __forceinline__ float squares(int side) {
    const auto x = [&](int i) { return entry(side, i); };
    return warp_reduce<4>(pairwise_dot<kEntries>(x, x));
  }
};

// Where a thread's entries of a column lie in shared memory.
struct Places {
  float* first[2];

  __forceinline__ Places(Columns& columns, int group) {
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      first[e] = held_shared(&columns.at(group * kBandRows, lane() % 4 * 2 + e, Strip::column()));
    }
  }

  __forceinline__ float& operator[](int i) const { return first[i % 2][Strip::first_row(i) * kWidth]; }
};

// Takes the largest entry of this thread's column in a `half` of the next strip under 2^10. Its norm is then under
// 2^14.5, and its weights, which are at most twice that, stay in the range of FP16.
__forceinline__ PowerOfTwo scale_for(int half) {
  const int column = half * kWidth + Strip::column();
  return normalizer<9>(fmaxf(shared().peaks[0][column], shared().peaks[1][column]));
}

// Notes what put_down_panel() needs to know about a side that has just been scaled.
__forceinline__ void note_sizes(Strip& strip, Side side, int group, float unscale) {
  const int column = side * kWidth + Strip::column();
  const float squares = strip.squares(side);
  if (lane() % 4 == 0) shared().squares[group][column] = squares;
  if (lane() % 4 == 0 && group == 0) shared().unscale[column] = unscale;
}

// The far columns become the near ones, and a `half` of the next strip comes from the inbox to take their place. With
// the second half, the first is scaled on its way.
__forceinline__ void take_columns(Strip& strip, Receiver& receiver, int group, int half) {
  const PowerOfTwo power = half == 1 ? scale_for(0) : PowerOfTwo{1, 1};
  receiver.open(0);
  const Places places(shared().inbox[0].columns, group);
#pragma unroll
  for (int i = 0; i < kEntries; ++i) {
    strip.entry(kNear, i) = strip.entry(kFar, i) * power.scale;
    strip.entry(kFar, i) = places[i];
  }
  const auto size = [&](int i) { return fabsf(strip.entry(kFar, i)); };
  const float peak = warp_reduce<4>(pairwise<kEntries>(size, Max()), Max());
  if (lane() % 4 == 0) shared().peaks[group][half * kWidth + Strip::column()] = peak;
  receiver.close(0);
  if (half == 1) note_sizes(strip, kNear, group, power.unscale);
}

// Completes a new strip.
__forceinline__ void scale_far_columns(Strip& strip, int group) {
  const PowerOfTwo power = scale_for(1);
#pragma unroll
  for (int i = 0; i < kEntries; ++i) strip.entry(kFar, i) *= power.scale;
  note_sizes(strip, kFar, group, power.unscale);
}

// Puts the near columns in shared memory from the top square down, and meets the workers.
__forceinline__ void put_down_panel(Strip& strip, const Receiver& receiver, int group, int panel) {
  const float squares = strip.squares(kNear);
  if (lane() % 4 == 0) shared().squares_after[group][Strip::column()] = squares;

  const Places places(shared().panel, group);
  shared().sent.wait(panel);
  receiver.wait_until_all_closed(kBoxes - 1);
#pragma unroll
  for (int slot = kSlots - 1; slot >= 0; --slot) {
    if (slot < Strip::first_slot(group, panel)) break;
#pragma unroll
    for (int i = 8 * slot; i < 8 * slot + 8; ++i) places[i] = strip.entry(kNear, i);
  }
  workers_meet();
}

// The same for the rows above the top square, which are final. They get back the scale and the norm that their column
// had in A, by a factor that is left in `restore` too.
__forceinline__ void put_down_above(Strip& strip, int group, int panel) {
  const int column = Strip::column(), in_strip = panel % 2 * kWidth + column;
  const float before = shared().squares[0][in_strip] + shared().squares[1][in_strip];
  const float after = shared().squares_after[0][column] + shared().squares_after[1][column];
  const float poison = 0 * before;  // NaN if the column of A is not finite, which the Gram matrix would not show
  const float unscale = shared().unscale[in_strip];
  const float restore = fmaf(gain_to_restore(before, after) + poison, unscale, unscale);
  if (lane() % 4 == 0 && group == 0) shared().restore[column] = restore;

  const Places places(shared().panel, group);
#pragma unroll
  for (int slot = 0; slot < kSlots; ++slot) {
    if (slot >= Strip::first_slot(group, panel)) break;
#pragma unroll
    for (int i = 8 * slot; i < 8 * slot + 8; ++i) places[i] = strip.entry(kNear, i) * restore;
  }
  show_to_async_units();
}
