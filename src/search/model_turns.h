#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "core/language_model.h"
#include "search/budget_tracker.h"
#include "search/model_proposer.h"
#include "search/profiler.h"
#include "search/prompt_limits.h"
#include "search/run_ending.h"
#include "search/seeder.h"

namespace hone {

struct Models {
  std::vector<std::unique_ptr<LanguageModel>> proposers;
  std::unique_ptr<LanguageModel> adviser;  // if there is none, a proposer advises
};

// What one call is doing, and since when.
struct Activity {
  std::string model, state;
  Clock::time_point since;
};

// The turns of a run's models. Threads may share it.
class ModelTurns {
 public:
  ModelTurns(const RunContext& context, const Models& models, const SearchSettings& settings, Seeder& seeder,
             BudgetTracker& budget, RunEnding& ending);

  using Judge = std::function<Outcome(AttemptId)>;

  // One turn: writes a prompt, pays a model to answer it or to work through an episode, and has `judge` judge the
  // attempt that this makes. The episodes that the run left open come first. False, with nothing done, once the budget
  // or the ending allows no more.
  bool take(const Judge& judge);

  [[nodiscard]] std::vector<Activity> activities() const;  // the longest first

 private:
  struct Job {
    LanguageModel* model = nullptr;
    Call call;
    Reservation reservation;
  };

  [[nodiscard]] bool may_call() const;
  std::optional<Job> next_job();
  Job draft(std::unique_lock<std::mutex>& drafting);
  Completion consult(const Job& job);
  void take_reply(const Job& job, const Completion& reply, const Judge& judge);
  void open_episode(const Job& job, const std::optional<Completion>& first);
  std::optional<CallId> next_open_episode();
  void finish_episode(CallId id, LanguageModel* model, const Judge& judge);
  [[nodiscard]] LanguageModel::Watcher watcher_for(const Call& call);
  void forget_activity(CallId id);
  int note_trouble(const Job& job, const Completion& reply, const std::optional<Proposal>& proposal);

  const RunContext& context_;
  const Models& models_;
  const int samples_;
  const EpisodeLimits episode_limits_;
  Seeder& seeder_;
  BudgetTracker& budget_;
  RunEnding& ending_;
  Profiler profiler_;
  PromptLimits limits_;

  std::mutex drafting_;  // held until a call is recorded, so that the next draft knows of it
  ModelProposer proposer_;
  std::deque<Job> further_samples_;
  std::deque<CallId> open_episodes_;

  mutable std::mutex activities_mutex_;
  std::map<CallId, Activity> activities_;
};

}  // namespace hone
