#include "commands/run_setup.h"

#include "llm/connect.h"
#include "settings/stored_overrides.h"
#include "support/error.h"

namespace hone {
namespace {

constexpr Budget kOvernight{500, Seconds(8 * 3600)};
constexpr Budget kDemonstration{8, Seconds(90)};

// Limits that are given replace those that were.
Budget overlay(Budget budget, const Budget& given) {
  if (given.attempts) budget.attempts = given.attempts;
  if (given.time) budget.time = given.time;
  if (given.usd) budget.usd = given.usd;
  if (given.tokens) budget.tokens = given.tokens;
  return budget;
}

}  // namespace

Run run_to_resume(Project& project, std::optional<RunId> id) {
  const Ledger ledger(project.runs(), Ledger::Access::read);
  if (!id) id = ledger.last_run("run", project.problem().name);
  if (!id) throw UsageError("there is no run to resume in {}", project.runs().string());
  Run run = ledger.run(*id);
  if (run.command != "run")
    throw UsageError("run {} was a `hone {}`, which cannot be resumed", number(*id), run.command);
  require_given_again(run.overrides, project.overrides());
  project.inherit(run.overrides);
  project.adopt(ledger.bench(run.bench));
  run.budget = overlay(run.budget, project.settings().budget);
  run.overrides = project.overrides();
  return run;
}

bool is_demonstration(const Settings& settings, bool emulated) {
  return emulated && settings.models.empty() && !settings.budget.attempts && !settings.budget.time;
}

Budget budget_of(const Settings& settings, bool emulated) {
  const Budget& given = settings.budget;
  if (given.attempts || given.time) return given;
  if (is_demonstration(settings, emulated)) return overlay(kDemonstration, given);
  // A model that costs nothing would never use up a budget in dollars.
  return overlay(given.empty() || settings.models.empty() ? kOvernight : Budget{.time = kOvernight.time}, given);
}

Models connect_models(const Settings& settings, const Budget& budget) {
  const auto open = [&](const ModelSettings& model) {
    if (model.api == "agent" && (budget.usd || budget.tokens)) {
      throw UsageError("the agent {} does not tell hone what it spends; limit the run with --attempts or --hours",
                       model.model);
    }
    if (model.api == "agent" && settings.evaluator == "popcorn")
      throw UsageError("an agent needs a device to try its drafts on, which `evaluator: popcorn` does not give");
    if (budget.usd && !model.price) {
      throw UsageError(
          "a budget in dollars needs a price for {}: add `--price INPUT,OUTPUT`, or `price: {{input: X, output: Y}}` "
          "in config.yaml, in dollars for a million tokens",
          model.model);
    }
    return connect_model(model);
  };
  Models models;
  for (const ModelSettings& model : settings.models) models.proposers.push_back(open(model));
  if (settings.adviser && !settings.models.empty()) models.adviser = open(*settings.adviser);
  return models;
}

}  // namespace hone
