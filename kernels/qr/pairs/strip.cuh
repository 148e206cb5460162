// The 64 columns that the workers hold in registers, and their way in and out.
//
// The strip is transposed, in the layout of wgmma's sums. A thread has parts of two columns, 32 apart: the near one is
// in the next panel to be factored, and the far one in the panel after it. Scaling a column changes only that column
// of R.
#pragma once

#include <hone/math.cuh>

#include "pairs/peer.cuh"
#include "pairwise.cuh"
#include "reflector.cuh"

constexpr int kEntries = 8 * kSteps;  // of a column, in a thread

enum Side { kNear, kFar };

struct Strip {
  BandSums bands[kSteps];

  __forceinline__ float& entry(int side, int i) { return bands[i / 8][i % 8 / 2 * 4 + side * 2 + i % 2]; }

  // The first row of entry i's group of eight, in the first warpgroup.
  static constexpr int first_row(int i) { return i / 8 * kStepRows + i % 8 / 2 * 8; }

  static __forceinline__ int column() { return thread_from_here() % 128 / 4; }

  // This warpgroup's part of a column's squared norm.
  __forceinline__ float squares(int side) {
    const auto x = [&](int i) { return entry(side, i); };
    return warp_reduce<4>(pairwise_dot<kEntries>(x, x));
  }
};

// Where a thread's entries of a column lie in shared memory.
struct Entries {
  float* first[2];

  __forceinline__ Entries(Columns& columns, int group) {
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      first[e] = held_shared(&columns.at(group * kWidth, lane() % 4 * 2 + e, Strip::column()));
    }
  }

  __forceinline__ float& operator[](int i) const { return first[i % 2][Strip::first_row(i) * kWidth]; }
};

// Takes the largest entry of this thread's column in a `half` of the next strip under 2^9, and notes the way back. Its
// norm is then under 2^14, and its weights, which are at most twice that, stay in the range of FP16.
__forceinline__ float scale_for(int half) {
  const int column = Strip::column();
  const auto peak = [&](int seat) { return shared().peaks[half][seat][column]; };
  const PowerOfTwo power = normalizer<8>(pairwise<kSeats>(peak, Max()));
  if (thread_from_here() == 4 * column) shared().unscale[half][column] = power.unscale;
  return power.scale;
}

// Whether the next strip is all zeros. A NaN may hide among them, and then reaches the output as it is.
__forceinline__ bool strip_is_blank() {
  const Vector<float, 8> peaks = load<8>(&shared().peaks[0][0][0] + 8 * lane());
  return __all_sync(kFullWarp, pairwise<8>([&](int i) { return peaks[i]; }) == 0);
}

// Notes a side's squared norms, once it has been scaled.
__forceinline__ void note_squares(Strip& strip, Side side, int group) {
  const float squares = strip.squares(side);
  if (lane() % 4 == 0) shared().squares[side][group][Strip::column()] = squares;
  __syncwarp();
}

// The far columns become the near ones, and a `half` of the next strip takes their place. With the second half, the
// first is scaled on its way. measure_columns() must follow.
__forceinline__ void take_columns(Strip& strip, Columns& columns, int group, int half) {
  const float scale = half == 1 ? scale_for(0) : 1;
  const Entries entries(columns, group);
  signals().columns_loaded.wait(half);
#pragma unroll
  for (int i = 0; i < kEntries; ++i) {
    strip.entry(kNear, i) = strip.entry(kFar, i) * scale;
    strip.entry(kFar, i) = entries[i];
  }
  warp_arrives(signals().taken);
}

__forceinline__ void measure_columns(Strip& strip, int group, int half) {
  const auto size = [&](int i) { return fabsf(strip.entry(kFar, i)); };
  const float peak = warp_reduce<4>(pairwise<kEntries>(size, Max()), Max());
  if (lane() % 4 == 0) share(shared().peaks[half][seat_of(group)][Strip::column()], peak, signals().measured);
  if (thread_from_here() == 0) signals().measured.expect(sizeof(shared().peaks[0]) / 2);
  __syncwarp();
  if (half == 1) note_squares(strip, kNear, group);
}

// Completes a new strip, once its peaks have arrived.
__forceinline__ void scale_far_columns(Strip& strip, int group) {
  const float scale = scale_for(1);
#pragma unroll
  for (int i = 0; i < kEntries; ++i) strip.entry(kFar, i) *= scale;
  note_squares(strip, kFar, group);
}

// Puts the near columns in shared memory from the top square down, and meets the workers. The message about their
// norms also tells the other block that it may write to this one's scratch.
__forceinline__ void put_down_panel(Strip& strip, Columns& columns, int group, int panel) {
  const Entries entries(columns, group);
  const int first = first_step(group, panel), column = Strip::column();
  const float2 norms = {shared().squares[panel & 1][group][column], strip.squares(kNear)};
  signals().panel_stored.wait(panel + 1);
  await_peer(panel + 1);
  if (lane() % 4 == 0) share(shared().norms[seat_of(group)][column], norms, signals().compared);
  if (thread_from_here() == 0) signals().compared.expect(sizeof(shared().norms) / 2);
  __syncwarp();
#pragma unroll
  for (int step = kSteps - 1; step >= 0; --step) {
    if (step < first) break;
#pragma unroll
    for (int i = 8 * step; i < 8 * step + 8; ++i) entries[i] = strip.entry(kNear, i);
  }
  workers_meet();
}

// Gives an entry of R the norm and the scale that its column had in A.
__forceinline__ float restored(float x, float gain, float unscale) { return fmaf(x, gain, x) * unscale; }

// Puts down the rows above the top square, which are final.
__forceinline__ void put_down_above(Strip& strip, Columns& columns, int group, int panel) {
  const Entries entries(columns, group);
  const int column = Strip::column(), end = first_step(group, panel);
  const float unscale = shared().unscale[panel & 1][column];
  signals().compared.wait(panel);
  const float gain = gain_to_restore(pairwise<kSeats>([&](int seat) { return shared().norms[seat][column].x; }),
                                     pairwise<kSeats>([&](int seat) { return shared().norms[seat][column].y; }));
  if (lane() % 4 == 0 && group == 0) factoring().gain[column] = gain;
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    if (step >= end) break;
#pragma unroll
    for (int i = 8 * step; i < 8 * step + 8; ++i) entries[i] = restored(strip.entry(kNear, i), gain, unscale);
  }
}
