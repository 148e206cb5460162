// A clerk is the warp that does a strip's small matrices: it turns its workers' products into X and W, and it solves
// the strip's own panels.
//
// The workers only ever see a second panel as it was posted, before the first panel acted on it with X12 and W12. So
// the clerk takes X12' X from its products, and adds W12 times its weights to those of the first panel.
#pragma once

#include "duo/guard.cuh"
#include "duo/signals.cuh"
#include "duo/solver.cuh"

// The next strip to be solved goes first. Of the strips from that one on, so many clerks and so many teams of workers
// apply a solved strip at once, and the rest give way.
constexpr int kUrgentClerks = 1, kUrgentWorkers = 2;

class Clerk {
 public:
  __forceinline__ Clerk(int rank, int team, int strip, float* h)
      : rank_(rank), team_(team), strip_(strip), desk_(shared().board.desks[team]), r_(h + corner_of(strip)) {}

  __forceinline__ void run() {
    Board& board = shared().board;
    Solutions& solutions = board.solutions[strip_];
    Signals& signals = shared().signals[strip_];
    Notes* notes = board.notes[strip_ - first_strip(rank_)];
    Solver solver(board.top_tile(strip_, 0).halves[0], notes[0], solutions.of[0]);
    const Solver second_solver(board.solver.top, notes[1], solutions.of[1]);
#pragma unroll 1
    for (int other = 0; other < strip_; ++other) apply(other);

    await_workers(team_);
    board.solver.gram.own(places_) = sum(0, 0);
#pragma unroll 1
    for (int half = 0;; ++half) {
      HONE_PHASE("solve");
      __syncwarp();
      solver.run(solutions.of[half]);
      if (half == 1) break;
      prepare_second_panel(solutions);
      announce(signals.solved[0]);
      solver = second_solver;
    }
    announce(signals.solved[1]);
    if (!is_safe(strip_, desk_, places_)) raise_alarm();
  }

 private:
  // Of a panel on a strip C.
  struct Effect {
    Tile64 x, weights;
  };

  // A panel's products with one half of this strip, over all the workers.
  __forceinline__ Pair sum(int panel, int half) const {
    const auto part = [&](int seat) { return desk_.products[panel][seat].halves[half].own(places_); };
    return part(0) + part(1) + part(2);
  }

  __forceinline__ Effect weigh(const Tile64& products, const Tile64& top, Solution& solution) const {
    const Pair r_inverse = reinterpret_cast<const Pair*>(solution.r_inverse)[lane()];
    const int sign = solution.signs[lane() / 4];
    const Pair inverse = solution.inverse.transposed(places_);
    Effect effect = {};
    effect.x.add_product(products, {times_sign(r_inverse[0], sign), times_sign(r_inverse[1], sign)});
    Tile64 change;
#pragma unroll
    for (int i = 0; i < 4; ++i) change.at[i] = effect.x.at[i] - top.at[i];
    effect.weights.add_product(change, inverse);
    return effect;
  }

  // The first panel's rows that are level with the second one's B.
  __forceinline__ Pair second_rows(int strip) const {
    return shared().board.top_tile(strip, 1).halves[0].transposed(places_);
  }

  // Answers the workers' products with both panels of another strip.
  __forceinline__ void apply(int other) {
    HONE_PHASE("weights");
    Solutions& solutions = shared().board.solutions[other];
    Signals &signals = shared().signals[other], &of_next = shared().signals[other + 1];
    const int ahead = other + 1 >= first_strip(rank_) ? strip_ - other - 1 : -1;  // of the next, if that is here
    await_workers(team_);
    if (ahead >= kUrgentClerks) of_next.weighed.wait(0);
    const Tile64 products = stacked(sum(0, 0), sum(0, 1)), top = desk_.tops[0].get(places_);
    Tile64 second_products = stacked(sum(1, 0), sum(1, 1)), second_top = desk_.tops[1].get(places_);

    signals.solved[0].wait(0);
    Effect first = weigh(products, top, solutions.of[0]);
    second_products.add_product(first.x, solutions.x.own(places_));
    second_top.add_product(first.weights, second_rows(other));
    const Pair mixing = solutions.weights.transposed(places_);
    write_r(first.x, 0);

    signals.solved[1].wait(0);
    const Effect second = weigh(second_products, second_top, solutions.of[1]);
    first.weights.add_product(second.weights, mixing);
    desk_.weights[1].put_swapped(places_, second.weights), desk_.weights[0].put_swapped(places_, first.weights);
    if (ahead >= kUrgentWorkers) of_next.posted.wait(0);
    call_workers(team_);
    if (ahead == 0) announce(of_next.weighed);
    write_r(second.x, 0);
  }

  // Applies the strip's first panel to the second one's P'P and B.
  __forceinline__ void prepare_second_panel(Solutions& solutions) {
    HONE_PHASE("second panel");
    Board& board = shared().board;
    const auto top = [&](int which) { return stacked({}, board.top_tile(strip_, which).halves[1].own(places_)); };
    const Effect effect = weigh(stacked({}, sum(0, 1)), top(0), solutions.of[0]);
    Tile64 square = top(1);
    const Pair rows = second_rows(strip_);
    await_workers_again(team_);
    Tile64 gram = stacked({}, sum(1, 1));
    const Pair negated = {times_sign(effect.x.at[2], -1), times_sign(effect.x.at[3], -1)};
    gram.add_product(effect.x, negated);
    square.add_product(effect.weights, rows);
    solutions.x.own(places_) = negated, solutions.weights.own(places_) = effect.weights.half(1);
    write_r(effect.x, 1);
    board.solver.gram.own(places_) = gram.half(1), board.solver.top.own(places_) = square.half(1);
  }

  // X is the strip's next rows of R.
  __forceinline__ void write_r(const Tile64& x, int first_half) {
#pragma unroll
    for (int i = 2 * first_half; i < 4; ++i) r_[i % 2 * kN + i / 2 * kSide] = static_cast<float>(x.at[i]);
    r_ += kSide * kN;
  }

  const int rank_, team_, strip_;
  Desk& desk_;
  float* r_;
  const Places places_;
};
