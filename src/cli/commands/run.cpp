#include "commands/run.h"

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/run_summary.h"
#include "cli/submitting.h"
#include "cli/terminal.h"
#include "commands/run_profiled.h"
#include "support/error.h"

namespace hone::cli {
namespace {

void announce(const Run& run, const Bench& bench) {
  say(fmt::format("Run {}: {}", number(run.id), bench_line(bench)));
  if (bench.emulated) say("There is no GPU in this run, so its times are emulated.");
}

class RunCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Propose, judge and record kernels until the budget is used",
                   "hone run --model anthropic/NAME --price 5,25 --hours 8 --usd 20");
    flags.setting("--attempts", "budget.attempts", "Stop after this many attempts");
    flags.setting("--hours", "budget.hours", "Stop after this long");
    flags.setting("--usd", "budget.usd", "Stop before model calls cost more");
    flags.setting("--tokens", "budget.tokens", "Stop before model calls use more");
    flags.setting("--seed", "seed", "Makes the order of proposals repeatable");
    flags.setting("--model", "model", "Use only this model: PROVIDER/NAME, or a name on the configured server");
    flags.setting("--agent", "agent", "Use a coding agent in place of a model: claude, codex, or a command line");
    flags.setting("--effort", "effort", "The reasoning effort, in the provider's words");
    flags.setting("--max-tokens", "max_tokens", "The most that one reply may take, its reasoning included");
    flags.setting("--price", "price", "INPUT,OUTPUT[,CACHED[,CACHE_WRITE]] in dollars for a million tokens");
    flags.flag("--resume", resume_, "Go on with the last run, or with the one of this number");
    flags.flag("--profiled", profiled_, "Climb the problems of the last `hone profile` in turn, within one budget");
  }

  int run(Context& context) override {
    if (profiled_) return run_profiled(context);
    const RunResult result = run_with_progress(context);
    if (result.ending.failed) say("hone: " + result.ending.reason);
    print_summary(context, result);
    return result.ending.failed ? 1 : 0;
  }

 private:
  int run_profiled(Context& context) const {
    if (resume_)
      throw UsageError("--profiled starts new runs, which build on the champions so far; leave --resume out");
    std::vector<RunResult> results;
    climb_profiled(context, [&](const Budget& budget) {
      const RunResult& result = results.emplace_back(run_with_progress(context, budget));
      if (result.ending.failed) say("hone: " + result.ending.reason);
      return result;
    });
    print_profiled_summary(context, results);
    return std::ranges::any_of(results, [](const RunResult& result) { return result.ending.failed; }) ? 1 : 0;
  }

  RunResult run_with_progress(Context& context, const std::optional<Budget>& budget = std::nullopt) const {
    Progress progress;
    RunRequest request{.resume = resume_.has_value(),
                       .budget = budget,
                       .on_start = announce,
                       .on_attempt = report_attempt,
                       .on_status = [&](const RunStatus& status) { progress.show(status); },
                       .on_submission = [](const Submission& sent) { say(submission_text(sent)); }};
    if (resume_ && !resume_->empty()) request.run = RunId{parse_id(*resume_, "a run")};
    return run_search(context, request);
  }

  std::optional<std::string> resume_;
  bool profiled_ = false;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace hone::cli
