// Forms 32 columns of Q in a team's registers, from their seed and the panels before it.
#pragma once

#include "formed/seed.cuh"

namespace formed {

// A column's squared norm may drift so far. Only the rest is undone, since gains that lean one way stretch the vector
// that no reflector of a square matrix moves. Eliminating I - Q shows that up to m times as large in the last tau.
constexpr float kFreeDrift = 2 * FLT_EPSILON;

// The multiple of itself that a column gets. A NaN stays in the column.
__forceinline__ float gain_towards_unit(float squares) {
  const float drift = (squares - kUnit * kUnit) / (kUnit * kUnit);
  return (fminf(fmaxf(drift, -kFreeDrift), kFreeDrift) - drift) / 2;
}

// Two halves miss a float's last bit. In a large entry that no panel changes, all would miss it alike, and the errors
// of that column's angles would add up. So the tiles in which a seed has such entries get a third part.
constexpr float kLargeEntry = kUnit / 4;

// A bit for each of the warp's slots that has one.
template <int kSlots>
__forceinline__ unsigned find_large_entries(RegisterTile (&strip)[kSlots]) {
  unsigned slots = 0;
#pragma unroll
  for (int slot = 0; slot < kSlots; ++slot) {
    const float largest = pairwise<16>([&](int i) { return fabsf(strip[slot].at(i / 4, i % 4)); }, Max());
    if (__any_sync(kFullWarp, largest > kLargeEntry)) slots |= 1 << slot;
  }
  return slots;
}

// Adds to C'V what the halves of a tile of C have missed.
__forceinline__ void add_last_bits(Products& products, const RegisterTile& tile, const Halves (&v)[2]) {
#pragma unroll
  for (int pair = 0; pair < 2; ++pair) {
    const Halves halves = split_halves(tile.sums[pair][0], tile.sums[pair][1]);
    Halves missed;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float* x = &tile.sums[pair][i / 2][i % 2 * 2];
      const float2 high = unpack_halves(halves.high[i]), low = unpack_halves(halves.low[i]);
      missed.high[i] = pack_halves(x[0] - high.x - low.x, x[1] - high.y - low.y);
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float sums[2][4] = {};
      mma<false>(sums, missed, v[half]);
#pragma unroll
      for (int i = 0; i < 8; ++i) products[pair][half][i / 4][i % 4] += sums[i / 4][i % 4];
    }
  }
}

// `place` is in Q.
template <typename Team>
__forceinline__ void form_strip(float* qt, Mailbox<Team> mailbox, Seed<Team> seed, StripPlace place) {
  Workspace& memory = workspace<Team>();
  HONE_PHASE("take seed");
  RegisterTile strip[Team::kSlots];
  seed.take(strip, mailbox.slots(place.index));
  const unsigned large = uniform(find_large_entries(strip));
  const auto refine = [&](Products& products, const TileRing<Team>& ring) {
    if (large == 0) return;
#pragma unroll
    for (int slot = 0; slot < Team::kSlots; ++slot) {
      if ((large >> slot & 1) == 0) continue;
      Halves v[2];
      ring.template read<true>(slot, v);
      add_last_bits(products, strip[slot], v);
    }
  };
  mailbox.wait_for_all(place.index);
  reflect_strictly<Team, true, Direction::backwards>(strip, place.index - 1, -1, mailbox, memory.reflect,
                                                     team_exchange<Team>(), memory.copiers, refine);
  HONE_PHASE("store Q");
  const float squares = memory.reducer.reduce<Team>(0, {own_squares(strip), 0}).x;
  ColumnWriter<Team>(qt, place, gain_towards_unit(squares), 1 / kUnit).write(strip);
}

}  // namespace formed
