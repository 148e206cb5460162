#pragma once

#include "board/submitter.h"

namespace hone {

// Submits a run's champions, if the settings ask for that: after each gain of `min_gain`, and no more often than
// `spacing`. Both are measured from the ledger, so they hold across restarts and parallel runs.
class AutoSubmitter {
 public:
  // Throws UsageError if there is no board or no popcorn.
  AutoSubmitter(Ledger& ledger, const Problem& problem, Bench bench, const LeaderboardSettings& settings,
                const fs::path& runs);

  // Nothing if none is due. `first_score` is what the gain is measured from until something has been submitted.
  std::optional<Submission> submit_if_due(Micros first_score);

 private:
  Ledger& ledger_;
  const Problem& problem_;
  Bench bench_;
  LeaderboardSettings settings_;
  fs::path runs_;
  Destination destination_;
  Submitter submitter_;
};

}  // namespace hone
