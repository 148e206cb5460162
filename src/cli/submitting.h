#pragma once

#include <thread>

#include "leaderboard/auto_submit.h"

namespace hone::cli {

// Keeps submitting beside a run. A failure is reported, and never ends the run.
class Submitting {
 public:
  Submitting(AutoSubmitter& submitter, Micros first_score);
  Submitting(const Submitting&) = delete;
  Submitting& operator=(const Submitting&) = delete;
  ~Submitting() = default;  // looks once more, and waits for a verdict that is on its way

 private:
  std::jthread thread_;
};

// The verdict, and the board's times beside hone's.
std::string submission_text(const Submission& submission);

}  // namespace hone::cli
