#include "search/model_turns.h"

#include <fmt/core.h>

#include <algorithm>

#include "search/replies.h"
#include "support/text.h"

namespace hone {
namespace {

using End = Completion::End;

constexpr int64_t kRecalledCalls = 600;

// Why a reply brings nothing to judge or to learn from, and what to do about it. Empty if it does bring something.
std::string defect_of(const Completion& reply, const std::optional<Proposal>& proposal) {
  const Verdict* rejection = proposal && proposal->rejection ? &*proposal->rejection : nullptr;
  if (reply.end == End::refused) return fmt::format("refused: {}; try another model", reply.error);
  if (reply.end == End::truncated || (rejection != nullptr && rejection->outcome == Outcome::truncated)) {
    return fmt::format("truncated: {}; raise --max-tokens, or lower --effort",
                       rejection != nullptr ? rejection->detail : reply.error);
  }
  if (reply.end != End::complete) return "the call failed: " + reply.error;
  if (trim(reply.answer.text).empty()) return "the reply is empty; raise --max-tokens, or try another model";
  if (rejection != nullptr && rejection->outcome == Outcome::no_code)
    return fmt::format("no code: {}; `hone show` prints an attempt's reply", rejection->detail);
  return "";
}

}  // namespace

ModelTurns::ModelTurns(const RunContext& context, const Models& models, const SearchSettings& settings, Seeder& seeder,
                       BudgetTracker& budget, RunEnding& ending)
    : context_(context),
      models_(models),
      samples_(settings.samples),
      seeder_(seeder),
      budget_(budget),
      ending_(ending),
      profiler_(context),
      limits_(settings.prompt_bytes),
      proposer_(context, settings) {
  for (const Exchange& exchange : context.ledger.exchanges(context.bench.id, kRecalledCalls)) {
    const auto recall = [&](const std::unique_ptr<LanguageModel>& model) {
      if (model && model->settings().model == exchange.call.model) budget.recall(model->settings(), exchange.answer);
    };
    if (exchange.call.run != context.run.id || !exchange.answered) continue;
    std::ranges::for_each(models.proposers, recall);
    recall(models.adviser);
  }
}

bool ModelTurns::take(const Judge& judge) {
  const std::optional<Job> job = next_job();
  if (!job) return false;
  const Turn& turn = job->call.turn;
  const Completion reply = consult(*job);

  // A prompt that was refused for its length cost nothing, and its turn comes again with a shorter one.
  const bool refused = reply.end == End::too_long;
  const std::optional<Proposal> proposal = refused ? std::nullopt : proposal_from(context_, turn, reply);
  const std::optional<AttemptId> attempt =
      context_.ledger.add_answer(context_.run, job->call.id, reply.answer, proposal, context_.clock.elapsed());
  if (refused && turn.move != Move::advise) budget_.return_attempt();

  // The money is released afterwards, so that a call that waits for it knows of the trouble.
  const int failures = note_trouble(*job, reply, proposal);
  budget_.settle(job->model->settings(), job->reservation, reply.answer);

  if (attempt) {
    const Outcome outcome = judge(*attempt);
    if (reply.overflow) limits_.weigh_cut(*job->model, is_correct(outcome));
  }
  throw_if_stopped();
  if (failures > 1 && may_call()) pause_for(Seconds(0.25 * (1 << std::min(failures - 1, 7))));
  return true;
}

bool ModelTurns::may_call() const { return !ending_.ending() && budget_.allows_call(); }

std::optional<ModelTurns::Job> ModelTurns::next_job() {
  for (std::unique_lock drafting(drafting_); may_call();) {
    throw_if_stopped();
    Job job = draft(drafting);
    const ModelSettings& model = job.model->settings();
    // While this waits for money, another call may show that the prompt is too long for its model.
    const auto is_too_long = [&] { return job.call.prompt.bytes() > limits_.of(*job.model).most; };
    const std::optional<Reservation> reservation =
        budget_.reserve(model, job.call.prompt.bytes(), [&] { return !may_call() || is_too_long(); });
    if (!reservation) continue;
    if (ending_.ending() || is_too_long() || (job.call.turn.move != Move::advise && !budget_.take_attempt())) {
      budget_.settle(model, *reservation, {});
      continue;
    }
    job.reservation = *reservation;
    job.call.reserved = reservation->usage;
    job.call.id = context_.ledger.add_call(job.call);
    return job;
  }
  return std::nullopt;
}

ModelTurns::Job ModelTurns::draft(std::unique_lock<std::mutex>& drafting) {
  if (!further_samples_.empty()) {
    Job job = std::move(further_samples_.front());
    further_samples_.pop_front();
    return job;
  }
  seeder_.replace_dethroned();
  std::vector<ModelSettings> choices;
  for (const auto& model : models_.proposers) choices.push_back(model->settings());
  Job job{models_.proposers.at(proposer_.choose_model(choices)).get()};

  // The move is not known yet, and the adviser may get the prompt.
  PromptLimit limit = limits_.of(*job.model);
  if (models_.adviser) limit = std::ranges::min(limit, limits_.of(*models_.adviser), {}, &PromptLimit::most);
  job.call = proposer_.draft(limit);
  if (profiler_.claim(job.call.turn)) {
    drafting.unlock();
    const bool has_counters = profiler_.read(job.call.turn);
    drafting.lock();
    if (has_counters) proposer_.revise(job.call, limit);
  }

  const bool is_advice = job.call.turn.move == Move::advise;
  if (is_advice && models_.adviser) job.model = models_.adviser.get();
  job.call.model = job.model->settings().model;
  job.call.effort = job.model->settings().effort;
  if (!is_advice) further_samples_.insert(further_samples_.end(), static_cast<size_t>(samples_ - 1), job);
  return job;
}

Completion ModelTurns::consult(const Job& job) {
  Completion reply = job.model->complete(job.call.prompt, job.reservation.max_tokens, [&](const std::string& state) {
    const std::lock_guard lock(activities_mutex_);
    activities_[job.call.id] = {job.call.model, state, Clock::now()};
  });
  Usage& usage = reply.answer.usage;
  if (!job.model->settings().price && usage.usd == 0 && usage.tokens() > 0) usage.unpriced_calls = 1;
  const std::lock_guard lock(activities_mutex_);
  activities_.erase(job.call.id);
  return reply;
}

// Returns how many calls in a row have been useless, if this one failed.
int ModelTurns::note_trouble(const Job& job, const Completion& reply, const std::optional<Proposal>& proposal) {
  const std::string& model = job.call.model;
  if (reply.overflow) limits_.lower(*job.model, job.call.prompt, reply);
  if (reply.end == End::rejected) ending_.end({fmt::format("the model {} failed: {}", model, reply.error), true});
  if (reply.end == End::interrupted || (reply.end == End::too_long && reply.overflow)) return 0;

  const std::string defect = defect_of(reply, proposal);
  if (defect.empty() && !proposal) return 0;  // good advice says nothing of the model's code
  const int row = ending_.count_reply(model, defect);
  return reply.end == End::failed ? row : 0;
}

std::vector<Activity> ModelTurns::activities() const {
  const std::lock_guard lock(activities_mutex_);
  std::vector<Activity> all;
  for (const auto& [id, activity] : activities_) all.push_back(activity);
  std::ranges::sort(all, {}, &Activity::since);
  return all;
}

}  // namespace hone
