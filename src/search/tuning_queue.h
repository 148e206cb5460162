#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "search/budget_tracker.h"
#include "search/run_ending.h"
#include "search/tuner.h"

namespace hone {

// Decides what the tuner tries next. A model's promising kernel is owed a sweep: `sweep` attempts at its knobs. With no
// sweep owed, the tuner varies the fastest kernels if the run has no models, or while they think if attempts are not
// rationed. Threads may share it.
class TuningQueue {
 public:
  // Takes up the sweeps that the run was still owed when it stopped.
  TuningQueue(const RunContext& context, int sweep, int model_lanes);

  // Takes an attempt from the budget. Waits while work under way may yet bring a kernel to tune. Nothing once the run
  // is ending or nothing is left to try. The verdict must come back through learn().
  std::optional<Proposal> next(BudgetTracker& budget, const RunEnding& ending);

  void learn(const Attempt& attempt);
  void model_lane_ended();

 private:
  // One attempt at the knobs of a kernel.
  struct Step {
    AttemptId kernel{};
    Shape shape;

    auto operator<=>(const Step&) const = default;
  };

  [[nodiscard]] std::vector<Step> sweep_for(const Attempt& attempt) const;
  void restore_sweeps();
  std::optional<Proposal> propose();

  const RunContext& context_;
  const int sweep_;
  const bool has_models_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Tuner tuner_;
  std::deque<Step> owed_;
  bool exhausted_ = false;  // the tuner found nothing new, and no kernel has come since
  int model_lanes_;
  int being_judged_ = 0;
};

}  // namespace hone
