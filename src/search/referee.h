#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ledger/ledger.h"
#include "model/evaluator.h"

namespace hone {

// Takes the proposals of one run to the evaluator and their verdicts to the ledger. Threads may share it.
class Referee {
 public:
  using Observer = std::function<void(const Attempt&)>;

  Referee(Ledger& ledger, Evaluator& evaluator, Run run, Observer observer);

  AttemptId enter(Proposal proposal);

  // Judges an attempt that has been entered, unless it has its verdict, and records the verdict.
  // A stop request is recorded as `interrupted` and then thrown on.
  Attempt judge(AttemptId id);

  // Judges the attempts that a kill left behind, and the replies that were paid for before a stop.
  void recover();

  // Judges what a climb starts from, unless this bench has done so already: the champions of earlier versions,
  // compilers and devices, and then `kernels`. `only` limits that to one shape.
  void seed(const std::vector<ShippedKernel>& kernels, int threads, const std::optional<Shape>& only = std::nullopt);

  [[nodiscard]] Ledger& ledger() const { return ledger_; }
  [[nodiscard]] Evaluator& evaluator() const { return evaluator_; }
  [[nodiscard]] const Run& run() const { return run_; }
  [[nodiscard]] const Bench& bench() const { return bench_; }
  [[nodiscard]] Seconds run_time() const { return earlier_time_ + (Clock::now() - start_); }

 private:
  Verdict decide(const Attempt& attempt);
  [[nodiscard]] std::vector<Proposal> earlier_champions() const;

  Ledger& ledger_;
  Evaluator& evaluator_;
  Run run_;
  Bench bench_;
  Observer observer_;
  Seconds earlier_time_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace hone
