#include "commands/run.h"

#include <spdlog/spdlog.h>

#include "commands/run_setup.h"
#include "commands/run_watch.h"
#include "commands/session.h"
#include "search/loop.h"
#include "search/proposer.h"
#include "search/replies.h"
#include "support/error.h"

namespace hone {
namespace {

// A queue of jobs or a full disk can hold this up, so the time limit applies already.
std::unique_ptr<Session> open_session(Project& project, const RunClock& clock, std::optional<Seconds> limit) {
  RunEnding ending(clock);
  ending.limit_time(limit);
  try {
    auto session = std::make_unique<Session>(project);
    session->time_baselines();
    return session;
  } catch (const Interrupted&) {
    if (!ending.ending()) throw;
    throw Error("{} before a device was ready", ending.ending()->reason);
  }
}

void write_last_pulse(const RunContext& context, const RunResult& result) {
  try {
    context.ledger.set_pulse(context.run.id, {result.spend.time, result.ending.reason, true});
  } catch (const std::exception& error) {
    spdlog::warn("the end of the run is not in the ledger: {}", error.what());
  }
}

void sum_up(const RunContext& context, int64_t start, RunResult& result) {
  const Ledger& ledger = context.ledger;
  result.spend = ledger.spend(context.run.id);
  result.spend.time = context.clock.elapsed();
  for (const Attempt& attempt : ledger.summaries(ledger.search({.run = context.run.id}).ids)) {
    if (!comes_from(attempt.proposal, Proposer::seed)) ++result.outcomes[attempt.verdict.outcome];
  }
  result.champions = ledger.champions(context.bench);
  if (result.first_score) result.gain = paired_gain(ledger, context.bench, start);
  result.review = review_run(ledger, context.bench, context.run.id);
}

}  // namespace

RunResult run_search(Project& project, const RunRequest& request) {
  const RunClock clock;
  const std::optional<Run> earlier = request.resume ? std::optional(run_to_resume(project, request.run)) : std::nullopt;
  const Settings& settings = project.settings();
  const Budget given = earlier ? earlier->budget : request.budget.value_or(settings.budget);
  const Models models = connect_models(settings, given);
  const std::unique_ptr<Session> session = open_session(project, clock, given.time);
  const Bench& bench = session->bench();
  if (!models.proposers.empty()) session->require_sandbox();
  const std::unique_ptr<AutoSubmitter> submitter = session->auto_submitter();

  RunContext context = earlier ? session->resume(*earlier)
                               : session->begin("run", project.overrides(),
                                                request.budget.value_or(budget_of(settings, bench.emulated)));
  context.clock.start = clock.start;
  if (request.on_start) request.on_start(context.run, bench);

  RunEnding ending(context.clock, settings.search.calls);
  AttemptRecorder recorder(context, request.on_attempt);
  SeedPlan plan = session->seed_plan();
  plan.retry_timeouts = true;
  const int lanes = plan.threads;
  Seeder seeder(context, recorder, std::move(plan));
  Loop loop(context, recorder, seeder, ending, models, settings.search);

  RunResult result{.run = context.run.id, .bench = bench, .missing_gpu = session->missing_gpu()};
  int64_t start = 0;
  try {
    // A demonstration's limit is not the user's, and without its champions it would show nothing.
    if (!is_demonstration(settings, bench.emulated)) ending.limit_time(context.run.budget.time);
    write_off_open_calls(context);
    seeder.seed();
    ending.limit_time(context.run.budget.time);
    result.first_score = score(bench, context.ledger.champions(bench));
    start = last_measurement(context.ledger, bench.id);
    recorder.recover();

    std::optional<BackgroundSubmitter> submitting;
    if (submitter && result.first_score) submitting.emplace(*submitter, *result.first_score, request.on_submission);
    std::optional<StatusReporter> reporter;
    if (request.on_status) reporter.emplace(context, loop, start, request.on_status);
    result.ending = loop.run(lanes);
  } catch (const std::exception& error) {
    result.ending = ending.ending().value_or(Ending{error.what(), true});
  }
  sum_up(context, start, result);
  write_last_pulse(context, result);
  return result;
}

}  // namespace hone
