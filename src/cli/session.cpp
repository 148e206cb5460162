#include "cli/session.h"

#include <random>

#include "cli/terminal.h"
#include "cli/text_view.h"
#include "leaderboard/board_evaluator.h"
#include "support/error.h"
#include "support/sandbox.h"

namespace hone::cli {

Session::Session(Context& context)
    : kernels(context.starting_kernels()), ledger(context.runs(), Ledger::Access::write) {
  std::unique_ptr<LocalEvaluator> local = context.open_evaluator();
  missing_gpu = local->missing_gpu();
  if (context.settings().evaluator == "popcorn") {
    evaluator = open_board_evaluator(std::move(local), ledger, context.problem(), context.settings(), context.runs());
    // The board's calls are too few to spend on kernels that the shipped champions have beaten.
    const auto is_general = [](const ShippedKernel& kernel) { return kernel.shape.dims.empty(); };
    if (!std::ranges::all_of(kernels, is_general)) std::erase_if(kernels, is_general);
  } else {
    evaluator = std::move(local);
  }
  bench = ledger.add_bench(evaluator->bench());
}

Referee Session::begin(const std::string& command, const Settings& settings) {
  const Run run = ledger.add_run({.bench = bench.id,
                                  .command = command,
                                  .driver = evaluator->device().driver,
                                  .seed = settings.seed.value_or(std::random_device()())});
  return {ledger, *evaluator, run, [](const Attempt& attempt) {
            if (attempt.proposal.proposer == "seed") say(attempt_line(attempt));
          }};
}

void Session::require_sandbox(const Settings& settings) const {
  const bool emulates = bench.emulated || settings.evaluator == "popcorn";
  if (!emulates || sandbox_available() || settings.allow_unsandboxed) return;
  throw UsageError(
      "this kernel has no Landlock or no seccomp, so the emulator would run a model's code with your rights; "
      "set `allow_unsandboxed: true` to accept that");
}

}  // namespace hone::cli
