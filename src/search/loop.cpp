#include "search/loop.h"

#include <fmt/core.h>

#include "search/threads.h"
#include "support/error.h"

namespace hone {
namespace {

constexpr Seconds kPulsePeriod{2};

}  // namespace

Loop::Loop(const RunContext& context, AttemptRecorder& recorder, Seeder& seeder, RunEnding& ending,
           const Models& models, const SearchSettings& settings)
    : context_(context),
      recorder_(recorder),
      seeder_(seeder),
      ending_(ending),
      settings_(settings),
      budget_(context.run.budget, context.ledger.spend(context.run.id)) {
  if (!models.proposers.empty()) turns_.emplace(context, models, settings, seeder, budget_, ending);
}

Ending Loop::run(int tuner_lanes) {
  require_a_start();
  const int model_lanes = turns_ ? settings_.calls : 0;
  TuningQueue tuning(context_, settings_.sweep, model_lanes);
  {
    const Ticker pulse(kPulsePeriod, [&] { write_pulse(); });
    Lanes lanes([&](const std::exception& error) { ending_.abort({error.what(), true}); });
    lanes.start(model_lanes, [&] { model_lane(turns_.value(), tuning); });
    lanes.start(tuner_lanes, [&] { tuner_lane(tuning); });
  }
  return ending_.ending().value_or(Ending{budget_.exhaustion().value_or("the tuner has nothing left to try")});
}

void Loop::model_lane(ModelTurns& turns, TuningQueue& tuning) {
  const auto judge_reply = [&](AttemptId id) { return judge(id, tuning); };
  for (bool more = true; more;) more = turns.take(judge_reply);
  tuning.model_lane_ended();
}

void Loop::tuner_lane(TuningQueue& tuning) {
  while (const std::optional<Proposal> proposal = tuning.next(budget_, ending_)) {
    judge(recorder_.enter(*proposal), tuning);
  }
}

Outcome Loop::judge(AttemptId id, TuningQueue& tuning) {
  ++being_judged_;
  const Attempt attempt = recorder_.judge(id);
  --being_judged_;
  ending_.count_verdict(attempt.verdict);
  seeder_.replace_dethroned();
  tuning.learn(attempt);
  return attempt.verdict.outcome;
}

void Loop::require_a_start() const {
  if (!context_.ledger.champions(context_.bench).empty()) return;
  if (!context_.problem.blank)
    throw Error("no starting kernel passed, so there is nothing to climb from; `hone history` says why");
  if (!turns_)
    throw Error("the problem has no kernel yet; let a model write one with --model, or give yours to `hone try`");
}

std::vector<Activity> Loop::activities() const { return turns_ ? turns_->activities() : std::vector<Activity>(); }

// For the dashboard, and so that the time before a kill counts against a resumed run's budget.
void Loop::write_pulse() {
  std::string doing;
  for (const Activity& call : activities())
    doing += fmt::format("{} is {} ({})\n", call.model, call.state, format_duration(Clock::now() - call.since));
  if (const int count = being_judged_; count > 0) doing += fmt::format("judging {}\n", count);
  try {
    context_.ledger.set_pulse(context_.run.id, {context_.clock.elapsed(), doing});
  } catch (const std::exception& error) {
    ending_.end({error.what(), true});
  }
}

}  // namespace hone
