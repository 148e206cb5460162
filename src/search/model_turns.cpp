#include "search/model_turns.h"

#include <fmt/core.h>

#include <algorithm>

#include "search/episode_player.h"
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

void back_off(int failures) {
  if (failures > 1) pause_for(Seconds(0.25 * (1 << std::min(failures - 1, 7))));
}

// The proposer that can go on with an episode. Null if there is none.
LanguageModel* owner_of(const Ledger& ledger, CallId id, const Models& models) {
  const Call call = ledger.exchange(id).call;
  const std::string api = ledger.episode(id).value().api;
  LanguageModel* owner = nullptr;
  for (const std::unique_ptr<LanguageModel>& model : models.proposers) {
    const ModelSettings& settings = model->settings();
    const bool is_alike = settings.model == call.model && settings.api == api;
    if (is_alike && (owner == nullptr || settings.effort == call.effort)) owner = model.get();
  }
  return owner;
}

}  // namespace

ModelTurns::ModelTurns(const RunContext& context, const Models& models, const SearchSettings& settings, Seeder& seeder,
                       BudgetTracker& budget, RunEnding& ending)
    : context_(context),
      models_(models),
      samples_(settings.samples),
      episode_limits_(settings.episode),
      seeder_(seeder),
      budget_(budget),
      ending_(ending),
      profiler_(context),
      limits_(settings.prompt_bytes),
      proposer_(context, settings) {
  for (const Exchange& exchange : context.ledger.exchanges(context.bench.id, kRecalledCalls)) {
    if (exchange.call.run != context.run.id || !(exchange.answered || exchange.is_episode)) continue;
    const std::vector<Answer> bills =
        exchange.is_episode ? context.ledger.round_costs(exchange.call.id) : std::vector{exchange.answer};
    const auto recall = [&](const std::unique_ptr<LanguageModel>& model) {
      if (!model || model->settings().model != exchange.call.model) return;
      for (const Answer& bill : bills) budget.recall(model->settings(), bill);
    };
    std::ranges::for_each(models.proposers, recall);
    recall(models.adviser);
  }
  for (const CallId id : context.ledger.unanswered(context.run.id)) {
    if (context.ledger.exchange(id).is_episode) open_episodes_.push_back(id);
  }
}

bool ModelTurns::take(const Judge& judge) {
  if (const std::optional<CallId> id = next_open_episode()) {
    finish_episode(*id, owner_of(context_.ledger, *id, models_), judge);
    return true;
  }
  const std::optional<Job> job = next_job();
  if (!job) return false;
  const bool is_agents_episode = job->model->as_agent() != nullptr && !job->call.prompt.tools.empty();
  const std::optional<Completion> reply = is_agents_episode ? std::nullopt : std::optional(consult(*job));
  if (reply && reply->calls.empty()) {
    take_reply(*job, *reply, judge);
  } else {
    open_episode(*job, reply);
    finish_episode(job->call.id, job->model, judge);
  }
  return true;
}

void ModelTurns::open_episode(const Job& job, const std::optional<Completion>& first) {
  Episode episode{job.call.id, job.model->settings().api, job.call.prompt.tools, episode_limits_};
  if (first) episode.rounds.push_back(round_of(*first));
  context_.ledger.add_episode(episode);
  budget_.settle(job.model->settings(), job.reservation, first ? first->answer : Answer());
}

std::optional<CallId> ModelTurns::next_open_episode() {
  const std::lock_guard lock(drafting_);
  if (open_episodes_.empty() || ending_.ending()) return std::nullopt;
  const CallId id = open_episodes_.front();
  open_episodes_.pop_front();
  return id;
}

void ModelTurns::finish_episode(CallId id, LanguageModel* model, const Judge& judge) {
  const ToolContext tools = context_.for_tools();
  OpenEpisode episode(tools, id);
  if (model == nullptr) episode.end({"its model has left the run", Outcome::interrupted});
  if (model != nullptr)
    EpisodePlayer(episode, context_.ledger, budget_, ending_, watcher_for(episode.opening())).play(*model);
  forget_activity(id);
  const AttemptId attempt = hand_in(context_.ledger, episode, context_.clock.elapsed());
  const std::optional<Verdict> rejection = episode.proposal().rejection;
  int useless = 0;
  if (!rejection || rejection->outcome != Outcome::interrupted)
    useless = ending_.count_reply(episode.opening().model, rejection ? rejection->detail : "");
  judge(attempt);
  if (rejection && rejection->outcome == Outcome::model_error && may_call()) back_off(useless);
}

void ModelTurns::take_reply(const Job& job, const Completion& reply, const Judge& judge) {
  const Turn& turn = job.call.turn;
  // A prompt that was refused for its length cost nothing, and its turn comes again with a shorter one.
  const bool refused = reply.end == End::too_long;
  const std::optional<Proposal> proposal = refused ? std::nullopt : proposal_from(context_, turn, reply);
  const std::optional<AttemptId> attempt =
      context_.ledger.add_answer(context_.run, job.call.id, reply.answer, proposal, context_.clock.elapsed());
  if (refused && turn.move != Move::advise) budget_.return_attempt();

  // The money is released afterwards, so that a call that waits for it knows of the trouble.
  const int failures = note_trouble(job, reply, proposal);
  budget_.settle(job.model->settings(), job.reservation, reply.answer);

  if (attempt) {
    const Outcome outcome = judge(*attempt);
    if (reply.overflow) limits_.weigh_cut(*job.model, is_correct(outcome));
  }
  throw_if_stopped();
  if (may_call()) back_off(failures);
}

bool ModelTurns::may_call() const { return !ending_.ending() && budget_.allows_call(); }

std::optional<ModelTurns::Job> ModelTurns::next_job() {
  for (std::unique_lock drafting(drafting_); may_call();) {
    throw_if_stopped();
    Job job = draft(drafting);
    const ModelSettings& model = job.model->settings();
    // While this waits for money, another call may show that the prompt is too long for its model.
    const auto is_too_long = [&] { return job.call.prompt.bytes() > limits_.of(*job.model).most; };
    const Prompt& prompt = job.call.prompt;
    Demand demand{prompt.bytes() + prompt.episode_bytes()};
    if (!prompt.tools.empty()) demand.most_usd = episode_limits_.usd;
    if (!budget_.episode_affords(model, demand)) {
      ending_.end({fmt::format("an episode's ${:g} do not pay for one call to {}; raise episode.usd",
                               episode_limits_.usd, model.model),
                   true});
    }
    const std::optional<Reservation> reservation =
        budget_.reserve(model, demand, [&] { return !may_call() || is_too_long(); });
    if (!reservation) continue;
    if (ending_.ending() || is_too_long() || (job.call.turn.move != Move::advise && !budget_.take_attempt())) {
      budget_.settle(model, *reservation, {});
      continue;
    }
    job.reservation = *reservation;
    if (job.model->as_agent() == nullptr) job.call.reserved = reservation->usage;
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
  if (job.model->as_agent() != nullptr || (models_.adviser && models_.adviser->as_agent() != nullptr))
    limit.audience = Audience::agent;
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
  const bool calls_tools = job.model->takes_tools() || job.model->as_agent() != nullptr;
  if (!is_advice && calls_tools && context_.tester != nullptr) job.call.prompt.tools = episode_tools();
  if (!is_advice) further_samples_.insert(further_samples_.end(), static_cast<size_t>(samples_ - 1), job);
  return job;
}

Completion ModelTurns::consult(const Job& job) {
  Completion reply = job.model->complete(job.call.prompt, job.reservation.max_tokens, watcher_for(job.call));
  note_if_unpriced(job.model->settings(), reply.answer.usage);
  forget_activity(job.call.id);
  return reply;
}

LanguageModel::Watcher ModelTurns::watcher_for(const Call& call) {
  return [this, id = call.id, model = call.model](const std::string& state) {
    const std::lock_guard lock(activities_mutex_);
    activities_[id] = {model, state, Clock::now()};
  };
}

void ModelTurns::forget_activity(CallId id) {
  const std::lock_guard lock(activities_mutex_);
  activities_.erase(id);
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
