#pragma once

#include <functional>

#include "search/run_context.h"

namespace hone {

// Takes the proposals of one run to the evaluator and their verdicts to the ledger. Threads may share it.
class AttemptRecorder {
 public:
  using Observer = std::function<void(const Attempt&)>;

  // `observer` hears of each attempt once it has its verdict.
  explicit AttemptRecorder(const RunContext& context, Observer observer = {})
      : context_(context), observer_(std::move(observer)) {}

  AttemptId enter(Proposal proposal);

  // Judges an attempt that has been entered, unless it has its verdict, and records the verdict.
  // A stop request is recorded as `interrupted` and then thrown on.
  Attempt judge(AttemptId id);

  // Judges the attempts that a kill left behind, and the replies that were paid for before a stop.
  void recover();

 private:
  Verdict decide(const Attempt& attempt);

  const RunContext& context_;
  Observer observer_;
};

}  // namespace hone
