// The order in which teams take the strips of A and of Q. A job waits only for jobs before it.
//
// First come the visits that make panels, as in strips/schedule.cuh. Where the chain of panels leaves teams idle, the
// last of these alternate with the first strips of Q. Then come the strips of A that have no panel, and the other
// strips of Q, the longest first. The last panels are still being made by then, so one round of strips that need none
// of them goes ahead.
#pragma once

#include "strips/grid.cuh"

HONE_KNOB(kLateGroup, 16, {8, 12, 16, 24, 48});  // matrices in that last part: fewer fit the cache, more end together

namespace formed {

struct Job {
  int matrix;
  bool of_q;
  Visit visit;  // of a strip of Q, only its number
};

// All but the batch count for one matrix.
struct Order {
  int batch;
  int panels, parked;
  int a_strips, q_strips;
  int mixed;  // strips of Q among the visits that make panels
  int teams;  // at work at one time

  constexpr int jobs() const { return a_strips + parked + q_strips; }

  __forceinline__ Job job(int ticket) const {
    const int steps = panels + parked + mixed;
    return ticket < batch * steps ? early(turn_of(ticket, batch, steps))
                                  : late(turn_of(ticket - batch * steps, batch, jobs() - steps, kLateGroup));
  }

 private:
  __forceinline__ Job early(Turn turn) const {
    const int since = max(turn.step - (panels + parked - mixed), 0);
    if (since % 2 == 1) return {turn.matrix, true, {since / 2}};
    return {turn.matrix, false, visit_of(turn.step - since / 2, panels, parked)};
  }

  // The strips of A without a panel are numbered on from those of Q.
  __forceinline__ Job late(Turn turn) const {
    const int ready = max(q_strips - teams - 1, mixed), ahead = min(teams, ready - mixed);
    const int behind = q_strips + a_strips - panels - 1 - (turn.step - ahead);
    const int number = turn.step < ahead ? ready - 1 - turn.step : behind >= ready ? behind : behind - ahead;
    if (number < q_strips) return {turn.matrix, true, {number}};
    return {turn.matrix, false, {number - q_strips + panels, 0, panels}};
  }
};

}  // namespace formed
