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

// `place` is in Q.
template <typename Team>
__forceinline__ void form_strip(float* qt, Mailbox<Team> mailbox, Seed<Team> seed, StripPlace place) {
  Workspace& memory = workspace<Team>();
  HONE_PHASE("take seed");
  RegisterTile strip[Team::kSlots];
  seed.take(strip, mailbox.slots(place.index));
  mailbox.wait_for_all(place.index);
  reflect_strictly<Team, true, Direction::backwards>(strip, place.index - 1, -1, mailbox, memory.reflect,
                                                     team_exchange<Team>(), memory.copiers);
  HONE_PHASE("store Q");
  const float squares = memory.reducer.reduce<Team>(0, {own_squares(strip), 0}).x;
  ColumnWriter<Team>(qt, place, gain_towards_unit(squares), 1 / kUnit).write(strip);
}

}  // namespace formed
