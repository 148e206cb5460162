#pragma once

#include <atomic>
#include <optional>

#include "search/model_turns.h"
#include "search/tuning_queue.h"

namespace hone {

// The search. Each of `search.calls` lanes takes a model's turn and waits for the verdict, so that its next prompt can
// tell what came of it. The tuner's lanes try other values for the knobs of promising kernels. Lanes owns the threads,
// BudgetTracker the attempts and the money, and RunEnding the time limit and the failures that end a run.
class Loop {
 public:
  Loop(const RunContext& context, AttemptRecorder& recorder, Seeder& seeder, RunEnding& ending, const Models& models,
       const SearchSettings& settings);

  // The bench must have been seeded.
  Ending run(int tuner_lanes);

  [[nodiscard]] Account account() const { return budget_.account(); }
  [[nodiscard]] std::vector<Activity> activities() const;

 private:
  void model_lane(ModelTurns& turns, TuningQueue& tuning);
  void tuner_lane(TuningQueue& tuning);
  Outcome judge(AttemptId id, TuningQueue& tuning);

  void require_a_start() const;
  void write_pulse();

  const RunContext& context_;
  AttemptRecorder& recorder_;
  Seeder& seeder_;
  RunEnding& ending_;
  const SearchSettings settings_;
  BudgetTracker budget_;
  std::optional<ModelTurns> turns_;  // if the run has a model
  std::atomic<int> being_judged_ = 0;
};

}  // namespace hone
