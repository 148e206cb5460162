#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "search/run_context.h"
#include "search/threads.h"
#include "support/stop.h"

namespace hone {

struct Ending {
  std::string reason;
  bool failed = false;
};

// Decides when a run ends before its attempts or its money do: at its time limit, or after a failure. The first reason
// stands. Threads may share it. It never touches the ledger, so a full disk cannot hold up the time limit.
class RunEnding {
 public:
  // Each call in flight may meet the same passing trouble, so `calls` lengthens the row of failures that ends a run.
  explicit RunEnding(RunClock clock = {}, int calls = 1);

  // Aborts the run once its clock has reached this. It replaces an earlier limit.
  void limit_time(std::optional<Seconds> limit);

  // No new work starts, and what is under way goes on.
  void end(const Ending& ending);
  // Also interrupts every wait in the process, for as long as this object lives.
  void abort(const Ending& ending);

  // Ends the run if work of this length, and a verdict after it, would not be done by the time limit.
  void end_unless_time_for(Seconds work);

  // Too many verdicts in a row that say nothing of their candidates end the run.
  void count_verdict(const Verdict& verdict);

  // So do too many replies in a row that bring nothing to judge. `defect` is empty for a reply that does. Returns the
  // length of the row.
  int count_reply(const std::string& model, const std::string& defect);

  [[nodiscard]] std::optional<Ending> ending() const;

 private:
  void check_time();

  const RunClock clock_;
  const int most_useless_replies_;

  mutable std::mutex mutex_;
  std::optional<Seconds> limit_;
  std::optional<Ending> ending_;
  std::optional<StopRequest> stop_;
  int inconclusive_verdicts_ = 0, useless_replies_ = 0;

  Ticker watch_;
};

}  // namespace hone
