#pragma once

#include <optional>
#include <string>

#include "commands/run.h"

namespace hone::cli {

// Attempts, score, gain, spend and time left.
std::string status_line(const RunStatus& status);

// On a terminal the line is live; elsewhere it is printed whenever the score changes, every half minute, and more often
// while a model is answering.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(const RunStatus& status);

 private:
  Clock::time_point printed_at_;
  std::optional<Micros> shown_score_;
};

// A line for an attempt that has just been judged, and one for the compiler's first warning.
void report_attempt(const Attempt& attempt);

}  // namespace hone::cli
