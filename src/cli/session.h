#pragma once

#include "cli/context.h"
#include "search/referee.h"

namespace hone::cli {

// What every command that judges has to open.
struct Session {
  explicit Session(Context& context);

  // For a single `try`, `ask` or `tell`. It reports the starting kernels as they are judged.
  Referee begin(const std::string& command, const Settings& settings);

  // Throws UsageError if the emulator would run a model's code without a sandbox, and the user has not agreed to that.
  void require_sandbox(const Settings& settings) const;

  std::vector<ShippedKernel> kernels;  // read first, so that a mistake in the settings creates nothing
  Ledger ledger;
  std::unique_ptr<Evaluator> evaluator;
  std::string missing_gpu;
  Bench bench;
};

}  // namespace hone::cli
