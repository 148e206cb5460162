#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "commands/project.h"
#include "search/model_turns.h"
#include "search/run_review.h"

namespace hone {

// Where a run stands.
struct RunStatus {
  Budget budget;
  Account account;
  Seconds time{};
  bool emulated = false;
  std::optional<Micros> score;
  std::optional<double> error;  // of a lossy problem
  std::optional<double> gain;   // since the search began or was resumed, by the paired figures of its races
  std::vector<Activity> calls;  // the longest first
};

// The callbacks may be empty. All but the first are called from other threads, several at once.
struct RunRequest {
  bool resume = false;
  std::optional<RunId> run;      // to resume; otherwise the problem's last
  std::optional<Budget> budget;  // in the place of the settings'

  std::function<void(const Run&, const Bench&)> on_start;
  AttemptRecorder::Observer on_attempt;
  std::function<void(const RunStatus&)> on_status;  // a few times a second
  std::function<void(const Submission&)> on_submission;
};

struct RunResult {
  RunId run{};
  Bench bench;
  std::string missing_gpu;  // why `evaluator: auto` took the emulator
  Ending ending;
  Spend spend;
  std::map<Outcome, int> outcomes;  // without those of starting kernels
  std::vector<Champion> champions;
  std::optional<Micros> first_score;
  std::optional<double> gain;
  RunReview review;
};

// Proposes, judges and records kernels until the budget is used. What goes wrong once the run has been recorded is its
// ending, and is not thrown.
RunResult run_search(Project& project, const RunRequest& request);

}  // namespace hone
