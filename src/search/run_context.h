#pragma once

#include "core/evaluator.h"
#include "ledger/ledger.h"
#include "tools/tools.h"

namespace hone {

// How long a run has been working, before a resume too.
struct RunClock {
  Seconds earlier{};
  Clock::time_point start = Clock::now();

  [[nodiscard]] Seconds elapsed() const { return earlier + (Clock::now() - start); }
};

// What one run works on. The command that starts the run owns it, and it outlives the run's parts.
struct RunContext {
  Ledger& ledger;
  Evaluator& evaluator;
  const Problem& problem;
  Bench bench;
  Run run;
  RunClock clock;
  DraftCompiler* compiler = nullptr;
  DraftTester* tester = nullptr;  // null where drafts cannot be run, so that models give single replies
  std::function<DraftTester&()> emulator;

  [[nodiscard]] ToolContext for_tools() const { return {ledger, problem, bench, compiler, tester, emulator}; }
};

}  // namespace hone
