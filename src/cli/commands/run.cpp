#include <random>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/run_summary.h"
#include "cli/session.h"
#include "cli/submitting.h"
#include "cli/terminal.h"
#include "cli/text_view.h"
#include "llm/connect.h"
#include "support/error.h"

namespace hone::cli {
namespace {

constexpr Budget kOvernight{500, Seconds(8 * 3600)};
constexpr Budget kDemonstration{8, Seconds(90)};  // the tuner on the emulator, where speed means nothing

// Limits that are given replace those that were.
Budget overlay(Budget budget, const Budget& given) {
  if (given.attempts) budget.attempts = given.attempts;
  if (given.time) budget.time = given.time;
  if (given.usd) budget.usd = given.usd;
  if (given.tokens) budget.tokens = given.tokens;
  return budget;
}

Budget budget_of(const Settings& settings, bool emulated) {
  const Budget& given = settings.budget;
  if (given.attempts || given.time) return given;
  if (settings.models.empty()) return overlay(emulated ? kDemonstration : kOvernight, given);
  // A model that costs nothing would never use up a budget in dollars.
  return given.empty() ? kOvernight : overlay({.time = kOvernight.time}, given);
}

Models connect(const Settings& settings, bool needs_price) {
  const auto open = [&](const ModelSettings& model) {
    if (needs_price && !model.price) {
      throw UsageError(
          "a budget in dollars needs a price for {}: add `--price INPUT,OUTPUT`, or `price: {{input: X, output: Y}}` "
          "in "
          "config.yaml, in dollars for a million tokens",
          model.model);
    }
    return connect_model(model);
  };
  Models models;
  for (const ModelSettings& model : settings.models) models.proposers.push_back(open(model));
  if (settings.adviser && !settings.models.empty()) models.adviser = open(*settings.adviser);
  return models;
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
    flags.setting("--effort", "effort", "The reasoning effort, in the provider's words");
    flags.setting("--price", "price", "INPUT,OUTPUT in dollars for a million tokens");
    flags.flag("--resume", resume_, "Go on with the last run, or with the one of this number");
  }

  int run(Context& context) override {
    const std::optional<Run> earlier = run_to_resume(context);
    const Settings& settings = context.settings();
    const Models models = connect(settings, settings.budget.usd || (earlier && earlier->budget.usd));
    Session session(context);
    if (!models.proposers.empty()) session.require_sandbox(settings);
    std::optional<AutoSubmitter> submitter;
    if (settings.leaderboard.submit != "off") {
      submitter.emplace(session.ledger, context.problem(), session.bench, settings.leaderboard, context.runs());
      if (session.bench.emulated) say("warning: emulated champions are never submitted");
    }
    const Run run = earlier ? resume(context, session, *earlier) : begin(context, session);
    say(fmt::format("Run {}: {}", number(run.id), bench_line(session.bench)));
    if (session.bench.emulated) say("There is no GPU in this run, so its times are emulated.");

    Referee referee(session.ledger, *session.evaluator, run,
                    [](const Attempt& attempt) { say(attempt_line(attempt)); });
    Loop loop(referee, context.problem(), models, settings.search);
    const int lanes = settings.jobs.value_or(session.evaluator->lanes());
    RunSummary summary{.missing_gpu = session.missing_gpu};
    try {
      referee.seed(session.kernels, lanes);
      summary.first_score = score(session.bench, session.ledger.champions(session.bench));
      referee.recover();
      std::optional<Submitting> submitting;
      if (submitter && summary.first_score) submitting.emplace(*submitter, *summary.first_score);
      const Progress progress(referee, loop, run.budget, summary.first_score);
      summary.ending = loop.run(lanes);
    } catch (const std::exception& error) {
      summary.ending = {error.what(), true};
    }
    summary.spend = loop.spend();
    if (summary.ending.failed) say("hone: " + summary.ending.reason);
    session.ledger.set_pulse(run.id, {summary.spend.time, summary.ending.reason, true});
    print_summary(context, referee, summary);
    return summary.ending.failed ? 1 : 0;
  }

 private:
  std::optional<Run> run_to_resume(Context& context) const {
    if (!resume_) return std::nullopt;
    const Ledger ledger(context.runs(), Ledger::Access::read);
    const auto id =
        resume_->empty() ? ledger.last_run("run", context.problem().name) : RunId{parse_id(*resume_, "a run")};
    if (!id) throw UsageError("there is no run to resume in {}", context.runs().string());
    Run run = ledger.run(*id);
    if (run.command != "run")
      throw UsageError("run {} was a `hone {}`, which cannot be resumed", number(*id), run.command);
    context.inherit(run.overrides);
    context.adopt(ledger.bench(run.bench));
    return run;
  }

  static Run begin(const Context& context, Session& session) {
    return session.ledger.add_run({.bench = session.bench.id,
                                   .command = "run",
                                   .driver = session.evaluator->device().driver,
                                   .seed = context.settings().seed.value_or(std::random_device()()),
                                   .budget = budget_of(context.settings(), session.bench.emulated),
                                   .overrides = context.overrides()});
  }

  static Run resume(const Context& context, Session& session, Run run) {
    if (run.bench != session.bench.id) {
      throw UsageError(
          "run {} was {}, and the device, compiler or problem has changed; a new run starts from its champions",
          number(run.id), bench_line(session.ledger.bench(run.bench)));
    }
    run.budget = overlay(run.budget, context.settings().budget);
    run.overrides = context.overrides();
    session.ledger.resume(run);
    return run;
  }

  std::optional<std::string> resume_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace hone::cli
