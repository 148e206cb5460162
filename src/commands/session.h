#pragma once

#include <memory>
#include <string>
#include <vector>

#include "board/auto_submit.h"
#include "commands/lazy_compiler.h"
#include "commands/lazy_emulator.h"
#include "commands/project.h"
#include "search/seeder.h"

namespace hone {

// What every use case that judges has to open: the ledger, the evaluator, and the bench on which they meet.
class Session {
 public:
  // Tells the user if the bench is a new one, and why.
  explicit Session(Project& project);

  [[nodiscard]] const Bench& bench() const { return bench_; }
  [[nodiscard]] const std::string& missing_gpu() const { return missing_gpu_; }

  // Throws UsageError if the emulator would run a model's code without a sandbox, and the user has not agreed to that.
  void require_sandbox() const;

  // Nothing unless the settings ask a run to submit its champions. Throws UsageError if it could not.
  [[nodiscard]] std::unique_ptr<AutoSubmitter> auto_submitter() const;

  // Times PyTorch at the shapes where the ledger lacks that. A run that begins afterwards knows the times.
  void time_baselines();

  // Records a new run. The result must not outlive the Session.
  RunContext begin(const std::string& command, const std::vector<std::string>& overrides = {},
                   const Budget& budget = {});

  // Claims a run again, and stores its budget and overrides. Throws UsageError if it was on another bench.
  RunContext resume(const Run& run);

  // For a run on this bench that the caller has claimed.
  RunContext join(const Run& run);

  [[nodiscard]] SeedPlan seed_plan(const std::optional<Shape>& only = std::nullopt) const;

 private:
  Project& project_;
  std::vector<ShippedKernel> kernels_;  // read first, so that a mistake in the settings creates nothing
  std::unique_ptr<Ledger> ledger_;
  std::unique_ptr<Evaluator> evaluator_;
  std::optional<LazyCompiler> compiler_;
  LazyEmulator emulator_{project_};
  DraftTester* tester_ = nullptr;  // the evaluator's; a board runs no drafts
  bool on_board_ = false;
  std::string missing_gpu_;
  Bench bench_;
};

}  // namespace hone
