#include <map>
#include <random>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "cli/text_view.h"
#include "llm/connect.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/sandbox.h"
#include "support/text.h"

namespace hone::cli {
namespace {

constexpr Budget kOvernight{500, Seconds(8 * 3600)};
constexpr Budget kDemonstration{8, Seconds(70)};  // the tuner on the emulator, where speed means nothing

struct Ending {
  std::string reason;
  bool failed = false;
};

// Limits that are given replace those that a resumed run had.
Budget overlay(Budget budget, const Budget& given) {
  if (given.attempts) budget.attempts = given.attempts;
  if (given.time) budget.time = given.time;
  if (given.usd) budget.usd = given.usd;
  if (given.tokens) budget.tokens = given.tokens;
  return budget;
}

class RunCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Propose, judge and record kernels until the budget is used", "hone run --hours 8 --usd 20");
    flags.setting("--attempts", "budget.attempts", "Stop after this many attempts");
    flags.setting("--hours", "budget.hours", "Stop after this long");
    flags.setting("--usd", "budget.usd", "Stop before model calls cost more");
    flags.setting("--tokens", "budget.tokens", "Stop before model calls use more");
    flags.setting("--seed", "seed", "Makes the order of proposals repeatable");
    flags.option("--model", model_, "Use only this model, on the server that the settings give");
    flags.flag("--resume", resume_, "Go on with the last run, or with the one of this number");
  }

  int run(Context& context) override {
    std::vector<std::unique_ptr<LanguageModel>> models = connect(context.settings());
    has_model_ = !models.empty();
    const std::optional<Run> earlier = run_to_resume(context);
    const std::vector<ShippedKernel> kernels = context.starting_kernels();
    context.accuracy();
    Ledger ledger(context.runs(), Ledger::Access::write);
    const std::unique_ptr<LocalEvaluator> evaluator = context.open_evaluator();
    require_consent(context.settings(), *evaluator);

    const Bench bench = ledger.add_bench(evaluator->bench());
    const PromptWriter writer(context.problem(), evaluator->device(), bench);
    const Run run = open_run(ledger, earlier, context.settings(), bench, evaluator->device());
    say(fmt::format("Run {}: {}", number(run.id), bench_line(bench)));
    if (bench.emulated) say("There is no GPU in this run, so its times are emulated.");

    Referee referee(ledger, *evaluator, run, [](const Attempt& attempt) { say(attempt_line(attempt)); });
    Researcher researcher(ledger, bench, writer, std::move(models), run.seed);
    Loop loop(referee, has_model_ ? &researcher : nullptr, run.budget, context.settings().search.sweep);
    const int lanes = context.settings().jobs.value_or(evaluator->lanes());
    Ending ending;
    try {
      referee.seed(kernels, lanes);
      first_score_ = score(bench, ledger.champions(bench));
      const Progress progress(referee, loop, run.budget, first_score_);
      ending = {loop.run(lanes)};
    } catch (const std::exception& error) {
      ending = {error.what(), true};
    }
    summarize(context, referee, loop.spend(), ending, evaluator->missing_gpu());
    if (ending.failed) say("hone: " + ending.reason);
    return ending.failed ? 1 : 0;
  }

 private:
  [[nodiscard]] std::vector<std::unique_ptr<LanguageModel>> connect(const Settings& settings) const {
    std::vector<ModelSettings> chosen = settings.models;
    if (model_ && chosen.empty())
      throw UsageError("--model needs a server: give its url under `models` in config.yaml");
    if (model_) {
      const auto listed = std::ranges::find(settings.models, *model_, &ModelSettings::model);
      chosen = {listed != settings.models.end() ? *listed : settings.models.front()};
      chosen[0].model = *model_;
    }
    std::vector<std::unique_ptr<LanguageModel>> models;
    for (const ModelSettings& model : chosen) {
      if (settings.budget.usd && !model.price) {
        throw UsageError("a budget in dollars needs a price for {}: add `price: {{input: X, output: Y}}`", model.model);
      }
      models.push_back(connect_model(model));
    }
    return models;
  }

  std::optional<Run> run_to_resume(Context& context) const {
    if (!resume_) return std::nullopt;
    const Ledger ledger(context.runs(), Ledger::Access::read);
    const auto id =
        resume_->empty() ? ledger.last_run("run", context.problem().name) : RunId{parse_id(*resume_, "a run")};
    if (!id) throw UsageError("there is no run to resume in {}", context.runs().string());
    const Run run = ledger.run(*id);
    if (run.command != "run")
      throw UsageError("run {} was a `hone {}`, which cannot be resumed", number(*id), run.command);
    context.adopt(ledger.bench(run.bench));
    return run;
  }

  void require_consent(const Settings& settings, const Evaluator& evaluator) const {
    if (!has_model_ || !evaluator.device().emulated || sandbox_available() || settings.allow_unsandboxed) return;
    throw UsageError(
        "this kernel has no Landlock or no seccomp, so the emulator would run a model's code with your rights; "
        "set `allow_unsandboxed: true` to accept that");
  }

  Run open_run(Ledger& ledger, std::optional<Run> earlier, const Settings& settings, const Bench& bench,
               const DeviceInfo& device) const {
    if (earlier) {
      if (earlier->bench != bench.id) {
        throw UsageError(
            "run {} was {}, and the device, compiler or problem has changed; a new run starts from its champions",
            number(earlier->id), bench_line(ledger.bench(earlier->bench)));
      }
      ledger.claim(earlier->id);
      earlier->budget = overlay(earlier->budget, settings.budget);
      return *earlier;
    }
    const Budget fallback = bench.emulated && !has_model_ ? kDemonstration : kOvernight;
    // Dollars and tokens end only what a model spends, and only if its server counts them.
    const bool bounded = settings.budget.attempts || settings.budget.time;
    return ledger.add_run({.bench = bench.id,
                           .command = "run",
                           .driver = device.driver,
                           .seed = settings.seed.value_or(std::random_device()()),
                           .budget = bounded ? settings.budget : overlay(fallback, settings.budget)});
  }

  void summarize(Context& context, const Referee& referee, const Spend& spend, const Ending& ending,
                 const std::string& missing_gpu) const {
    const Bench& bench = referee.bench();
    const std::vector<Champion> champions = referee.ledger().champions(bench);
    const std::optional<Micros> last_score = score(bench, champions);
    const double gain = first_score_ && last_score ? *first_score_ / *last_score : 0;
    std::map<std::string, int> outcomes;
    for (const Attempt& attempt : referee.ledger().history({.run = referee.run().id})) {
      if (attempt.proposal.proposer != "seed") ++outcomes[to_string(attempt.verdict.outcome)];
    }
    if (context.json()) {
      Json out{{"run", number(referee.run().id)},
               {"ending", ending.reason},
               {"attempts", spend.attempts},
               {"seconds", spend.time.count()},
               {"outcomes", outcomes},
               {"tokens", usage_json(spend.usage)},
               {"usd", spend.usage.usd},
               {"gain", gain > 0 ? Json(gain) : Json()}};
      out.update(champions_json(bench, champions));
      return print_json(out);
    }

    std::vector<std::string> counts;
    counts.reserve(outcomes.size());
    for (const auto& [outcome, count] : outcomes) counts.push_back(fmt::format("{} {}", count, outcome));
    print(fmt::format("\nRun {} ended after {}: {}.\n{} attempts{}{}; {} tokens, ${:.2f}\n\n{}",
                      number(referee.run().id), format_duration(spend.time), ending.reason, spend.attempts,
                      counts.empty() ? "" : ": ", join(counts, ", "), spend.usage.tokens(), spend.usage.usd,
                      champions_text(bench, champions)));
    if (gain > 0) print(fmt::format("gain: {:.2f}x, from {}\n", gain, format_time(*first_score_, bench.emulated)));
    if (bench.emulated) print("\n" + emulation_notice(missing_gpu));
    if (!has_model_) print("To add a model, fill in `models` in config.yaml; docs/configuration.md has examples.\n");
    const char* next = ending.failed ? "run --resume" : bench.emulated ? "history" : "export -o submission.py";
    print("\nNext: " + context.command_line(next) + "\n");
  }

  std::optional<std::string> model_;
  std::optional<std::string> resume_;
  bool has_model_ = false;
  std::optional<Micros> first_score_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace hone::cli
