// The updaters' course through a matrix. They load a panel, choose its precision, apply the earlier block reflectors,
// and hand it to the solver. They form its V once the next panel is loaded.
#pragma once

#include "wide/hand_over.cuh"
#include "wide/queue.cuh"

class Updater : SolverClient {
 public:
  __forceinline__ explicit Updater(const Problem& problem) : SolverClient(problem) {}

  // Factors matrices from the queue, each but for its last diagonal tile.
  __forceinline__ void run() {
    int matrix = blockIdx.x;
    unsigned largest_sum = 0;  // the bits of the matrix's largest column sum so far

    stagger_start(problem_.batch);
    forget_addresses();
    start_loading(matrix, panel_);
    for (;;) {
      forget_addresses();
      if (solving_ == kSolvingSplit) {
        method_ = kNotLoaded;  // the panel's low halves leave no room
      } else {
        HONE_PHASE("swap");
        swap_panels(matrix);
        if (matrix >= problem_.batch) break;
        HONE_PHASE("measure");
        const ColumnFacts facts = measure_panel(largest_sum);
        if (panel_ == kPanels - 1 && !repeated_) take_next_matrix();
        method_ = choose_method(facts);
        if (finished_tiles_ != 0) wait_for_stores();
      }

      apply_plain_and_finish_solving(matrix);
      if (blocks_ << 1 >> panel_ && uniform(warp_in_group()) < 2) complete_stores();  // of the newest block reflector
      __syncwarp();
      if (method_ == kNotLoaded) {
        barrier_sync(kUpdatersMeet, kUpdaters);
        start_loading(matrix, panel_);
        continue;
      }
      if (method_ == kSplit) {
        HONE_PHASE("apply split");
        apply_split(matrix, blocks_);
      }

      HONE_PHASE("remainder");
      forget_addresses();
      float remainders[2], spare[2];  // squared norms, and what is left of the allowed errors
      measure_remainder(method_ == kNegligible ? kPanels : panel_, remainders);
      const ColumnFacts facts = shared_->facts[lane_id()];
      find_spare(facts, remainders, spare);
      repeated_ = method_ == kPlain &&
                  !all_columns([&](int r) { return spare[r] >= (kWholeShare - kPlainShare) * facts.allowed[r]; });
      const float to_norm = quick_inverse_root(kN - panel_ * kWidth);  // from a bound on a remainder's sum
      const bool dropped =
          method_ == kNegligible || all_columns([&](int r) { return quick_root(remainders[r]) <= spare[r] * to_norm; });
      const bool last = panel_ + 1 == kPanels;
      if (!repeated_ && !dropped && !last) solving_ = method_ == kPlain ? kSolvingPlain : kSolvingSplit;

      const int next_matrix = last && !repeated_ ? uniform(shared_->next_matrix) : matrix;
      const int next_panel = repeated_ ? panel_ : (panel_ + 1) % kPanels;
      if (lane_id() == 0) shared_->last_matrix[thread / 32] = matrix;
      if (solving_ != kSolvingSplit) start_loading(next_matrix, next_panel);
      if (solving_ != kIdle) {
        HONE_PHASE("hand over");
        start_solving(matrix, facts, remainders, {spare[0] * to_norm, spare[1] * to_norm});
      } else if (dropped && !repeated_) {
        HONE_PHASE("drop");
        method_ == kNegligible ? clear_later(matrix) : drop_below(panel_);
        if (thread < kWidth) problem_.tau[int64_t{matrix} * kN + panel_ * kWidth + thread] = 0;
      }
      if (last && !repeated_) {
        if (thread == 0) {
          problem_.has_corner[matrix] = !dropped;
          if (largest_sum >= __float_as_uint(INFINITY)) problem_.tau[int64_t{matrix} * kN] = NAN;
        }
        blocks_ = low_blocks_ = 0, structured_ = false, largest_sum = 0;
      }
      __syncwarp();
      finished_tiles_ = repeated_ || method_ == kNegligible ? 0 : solving_ == kIdle ? kPanels : panel_;
      matrix = next_matrix, panel_ = next_panel;
    }
    let_next_step_start();
    command({.panel = kNoPanel});
    clear_panels(kPanels);
    complete_stores();
  }

 private:
  __forceinline__ Method choose_method(const ColumnFacts& facts) const {
    const bool plain = all_columns([&](int r) {
      return expected_plain_error(facts.squares[r], __popc(+blocks_), structured_) <= kPlainShare * facts.allowed[r];
    });
    const bool negligible =
        all_columns([&](int r) { return quick_root(kN * facts.squares[r]) <= kWholeShare * facts.allowed[r]; });
    return negligible ? kNegligible : plain && !repeated_ ? kPlain : kSplit;
  }

  // If the method is plain, older block reflectors are applied while the solver is busy with the newest.
  __forceinline__ void apply_plain_and_finish_solving(int matrix) {
    shared_->weights[thread] = {{0.0f, 0.0f}, {0.0f, 0.0f}};
    Fetch fetch;
    for (int blocks = method_ == kPlain ? blocks_ : 0; blocks != 0 || solving_ != kIdle; blocks &= blocks - 1) {
      forget_addresses();
      int origin = 0;
      if (solving_ != kIdle && __popc(blocks) <= 1) {
        finish_solving(matrix);
      } else {
        HONE_PHASE("wait for V");
        origin = fetch_reflector(solving_ == kIdle ? blocks : blocks & ~(1 << (panel_ - 1)), fetch);
      }
      if (blocks == 0) break;
      HONE_PHASE("apply");
      forget_addresses();
      apply_plain(__ffs(blocks) - 1, origin);
    }
    forget_addresses();
    if (method_ == kPlain) total_weights();
  }

  // The solver gets columns with a norm of 1. `droppable` is the norm of a remainder that it may leave out.
  __forceinline__ void start_solving(int matrix, const ColumnFacts& facts, const float (&remainders)[2],
                                     const float (&droppable)[2]) {
    float scales[2];
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      scales[r] = remainders[r] > 1e-20f ? quick_inverse_root(remainders[r]) : 0;
      if (thread < 32) {
        shared_->unscale[2 * lane_id() + r] = remainders[r] * scales[r] * facts.unscales[r];
        shared_->droppable[2 * lane_id() + r] = droppable[r] * scales[r];
      }
    }
    method_ == kSplit ? hand_over<true>(panel_, own_columns(scales)) : hand_over<false>(panel_, own_columns(scales));
    command({.matrix = matrix, .panel = +panel_, .precise = structured_ != 0, .split = method_ == kSplit});
    blocks_ |= 1 << panel_;
  }

  // What rounding leaves of the columns' shares, which remainders may be dropped for.
  __forceinline__ void find_spare(const ColumnFacts& facts, const float (&remainders)[2], float (&spare)[2]) const {
    float errors[2];
    if (method_ == kPlain) {
      const WeightFacts weights = shared_->weights[4 * lane_id()], dots = shared_->weights[128 + 4 * lane_id()];
#pragma unroll
      for (int r = 0; r < 2; ++r) {
        const Movement moved = {remainders[r], weights.squares[r], weights.peaks[r], dots.squares[r]};
        errors[r] = measured_plain_error(facts.squares[r], __popc(+blocks_), structured_, moved);
      }
    } else {
#pragma unroll
      for (int r = 0; r < 2; ++r) errors[r] = split_error(facts.squares[r], facts.allowed[r]);
    }
#pragma unroll
    for (int r = 0; r < 2; ++r) spare[r] = kWholeShare * facts.allowed[r] - errors[r];
  }

  __forceinline__ void take_next_matrix() {
    if (thread == 0) shared_->next_matrix = take_from_queue(problem_.queue, problem_.batch);
    __syncwarp();
  }
};
