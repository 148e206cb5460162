#pragma once

#include "core/language_model.h"
#include "search/budget_tracker.h"
#include "search/run_ending.h"
#include "tools/open_episode.h"

namespace hone {

// Takes one episode of a run to its ending, within the episode's limits and the run's.
class EpisodePlayer {
 public:
  EpisodePlayer(OpenEpisode& episode, Ledger& ledger, BudgetTracker& budget, RunEnding& ending,
                LanguageModel::Watcher watcher)
      : episode_(episode), ledger_(ledger), budget_(budget), ending_(ending), watcher_(std::move(watcher)) {}

  // A stop request throws Interrupted, and leaves the episode open for a resumed run.
  void play(LanguageModel& model);

 private:
  void converse(LanguageModel& model);
  void supervise(CodingAgent& agent);
  void run_waiting();
  void end_if_stalled();
  void end_with_run(Seconds next_round);
  void ask(LanguageModel& model);
  [[nodiscard]] Prompt prompt() const;
  [[nodiscard]] Demand demand_of(const Prompt& prompt) const;

  OpenEpisode& episode_;
  Ledger& ledger_;
  BudgetTracker& budget_;
  RunEnding& ending_;
  LanguageModel::Watcher watcher_;
};

// A reply as a round of an episode. Its calls are waiting.
Round round_of(const Completion& reply);

// Marks the cost of a reply as unknown if its model has no price.
void note_if_unpriced(const ModelSettings& model, Usage& usage);

// Enters what an ended episode hands in as an attempt of its run, with the episode's whole cost.
AttemptId hand_in(Ledger& ledger, const OpenEpisode& episode, Seconds run_time);

}  // namespace hone
