#pragma once

#include <condition_variable>
#include <deque>

#include "search/purse.h"
#include "search/researcher.h"
#include "search/tuner.h"

namespace hone {

struct Models {
  std::vector<std::unique_ptr<LanguageModel>> proposers;
  std::unique_ptr<LanguageModel> adviser;  // if there is none, a proposer advises
};

struct Ending {
  std::string reason;
  bool failed = false;
};

// What one call is doing, and for how long it has.
struct Activity {
  std::string model, state;
  Seconds time{};
};

// The climb. Each of `search.calls` lanes asks a model and waits for the verdict, so that its next prompt can tell
// what came of it. The tuner's lanes sweep promising kernels, and where attempts are not rationed they fill the time
// that the models spend thinking.
class Loop {
 public:
  Loop(Referee& referee, const Problem& problem, const Models& models, const SearchSettings& settings);

  Ending run(int tuner_lanes);

  [[nodiscard]] Spend spend() const;
  [[nodiscard]] std::vector<Activity> activities() const;

 private:
  struct Job {
    Call call;
    LanguageModel* model = nullptr;
  };

  void guard(const std::function<void()>& lane);
  void supervise();
  void end(const Ending& ending);

  void model_lane(Researcher& researcher);
  std::optional<Job> next_call(Researcher& researcher);
  Job draft(Researcher& researcher);
  Completion consult(const Job& job);

  void tuner_lane();
  std::optional<AttemptId> next_tuning();
  std::optional<Proposal> tuner_proposal();

  void learn(const Attempt& attempt);

  Referee& referee_;
  const Models& models_;
  SearchSettings settings_;
  bool blank_;  // the problem comes without a kernel
  Budget budget_;
  std::optional<Researcher> researcher_;

  std::mutex drafting_;  // held until a draft is recorded, so that the next one knows of it
  std::deque<Job> samples_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Purse purse_;
  Tuner tuner_;
  std::deque<Champion> sweeps_;
  bool tuner_is_dry_ = false;
  std::map<CallId, std::pair<Activity, Clock::time_point>> calls_;
  int lanes_ = 0, model_lanes_ = 0, judging_ = 0;
  int inconclusive_in_a_row_ = 0, failed_calls_in_a_row_ = 0;
  std::string spent_;  // why no more calls are made
  std::optional<Ending> ending_;
};

}  // namespace hone
