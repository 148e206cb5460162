#pragma once

// What goes on beside a run's loop, each on a thread of its own.

#include <functional>
#include <optional>

#include "board/auto_submit.h"
#include "commands/run.h"
#include "search/loop.h"
#include "search/threads.h"

namespace hone {

// Reports where the loop stands, a few times a second.
class StatusReporter {
 public:
  // The gain counts from the measurement `start`.
  StatusReporter(const RunContext& context, const Loop& loop, int64_t start,
                 std::function<void(const RunStatus&)> report);

 private:
  void tick();

  const RunContext& context_;
  const Loop& loop_;
  int64_t start_;
  std::function<void(const RunStatus&)> report_;
  RunStatus status_;
  Ticker ticker_;
};

// Submits the champions whenever that is due. A failure is reported, and never ends the run.
class BackgroundSubmitter {
 public:
  BackgroundSubmitter(AutoSubmitter& submitter, Micros first_score, std::function<void(const Submission&)> report);
  BackgroundSubmitter(const BackgroundSubmitter&) = delete;
  BackgroundSubmitter& operator=(const BackgroundSubmitter&) = delete;
  // Unless the run has been stopped, it looks once more, and waits for a verdict that is on its way.
  ~BackgroundSubmitter();

 private:
  void submit_if_due();

  AutoSubmitter& submitter_;
  Micros first_score_;
  std::function<void(const Submission&)> report_;
  bool has_given_up_ = false;
  std::optional<Ticker> ticker_;
};

}  // namespace hone
