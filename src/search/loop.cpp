#include "search/loop.h"

#include <algorithm>
#include <thread>

#include "support/error.h"

namespace hone {
namespace {

using End = Completion::End;

constexpr int kMostInconclusive = 20;
constexpr int kMostFailedCalls = 6;
constexpr double kPromising = 1.1;  // of the champion's time
constexpr Seconds kPoll{0.1}, kPulse{2};

}  // namespace

Loop::Loop(Referee& referee, const Problem& problem, const Models& models, const SearchSettings& settings)
    : referee_(referee),
      models_(models),
      settings_(settings),
      blank_(problem.blank),
      budget_(referee.run().budget),
      purse_(budget_, referee.ledger().spend(referee.run().id)),
      tuner_(referee.ledger(), referee.bench(), referee.run().seed) {
  if (models.proposers.empty()) return;
  researcher_.emplace(referee, problem, settings).write_off_open_calls();
}

Spend Loop::spend() const {
  const std::lock_guard lock(mutex_);
  return {purse_.spend().attempts, referee_.run_time(), purse_.spend().usage};
}

std::vector<Activity> Loop::activities() const {
  const std::lock_guard lock(mutex_);
  std::vector<Activity> all;
  for (const auto& [id, call] : calls_) all.push_back({call.first.model, call.first.state, Clock::now() - call.second});
  std::ranges::sort(all, std::greater(), &Activity::time);
  return all;
}

Ending Loop::run(int tuner_lanes) {
  if (referee_.ledger().champions(referee_.bench()).empty()) {
    if (!blank_) return {"no starting kernel passed, so there is nothing to climb from; `hone history` says why", true};
    if (!researcher_)
      return {"the problem has no kernel yet; let a model write one with --model, or give yours to `hone try`", true};
  }
  if (budget_.time && referee_.run_time() >= *budget_.time) {
    return {fmt::format("the budget of {} is used", format_duration(*budget_.time))};
  }
  const int model_lanes = model_lanes_ = researcher_ ? settings_.calls : 0;
  lanes_ = model_lanes + tuner_lanes;
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < model_lanes; ++i)
      threads.emplace_back([this] { guard([this] { model_lane(researcher_.value()); }); });
    for (int i = 0; i < tuner_lanes; ++i) threads.emplace_back([this] { guard([this] { tuner_lane(); }); });
    supervise();
  }
  clear_stop();
  if (ending_) return *ending_;
  if (!purse_.allows_attempt()) return {fmt::format("the budget of {} attempts is used", budget_.attempts.value_or(0))};
  return {spent_.empty() ? "the tuner has nothing left to try" : spent_};
}

void Loop::guard(const std::function<void()>& lane) {
  try {
    lane();
  } catch (const std::exception& error) {
    end({error.what(), true});
    request_stop();  // the other lanes
  }
  const std::lock_guard lock(mutex_);
  --lanes_;
  changed_.notify_all();
}

// The first reason stands. Work that is under way goes on.
void Loop::end(const Ending& ending) {
  const std::lock_guard lock(mutex_);
  if (!ending_) ending_ = ending;
  changed_.notify_all();
}

void Loop::supervise() {
  for (Clock::time_point last_pulse;;) {
    if (std::unique_lock lock(mutex_); changed_.wait_for(lock, kPoll, [&] { return lanes_ == 0; })) return;
    if (budget_.time && referee_.run_time() >= *budget_.time) {
      end({fmt::format("the budget of {} is used", format_duration(*budget_.time))});
      request_stop();
    }
    if (Clock::now() - last_pulse < kPulse) continue;
    last_pulse = Clock::now();
    std::string doing;
    for (const Activity& call : activities())
      doing += fmt::format("{} is {} ({})\n", call.model, call.state, format_duration(call.time));
    if (const std::lock_guard lock(mutex_); judging_ > 0) doing += fmt::format("judging {}\n", judging_);
    try {
      referee_.ledger().set_pulse(referee_.run().id, {referee_.run_time(), doing});
    } catch (const std::exception& error) {
      end({error.what(), true});
    }
  }
}

void Loop::model_lane(Researcher& researcher) {
  while (const std::optional<Job> job = next_call(researcher)) {
    const Completion reply = consult(*job);
    const std::optional<AttemptId> attempt = researcher.receive(job->call, reply);
    int failures = 0;
    {
      const std::lock_guard lock(mutex_);
      purse_.settle(job->call, reply.answer);
      failures = failed_calls_in_a_row_ = reply.end == End::failed ? failed_calls_in_a_row_ + 1 : 0;
      if (attempt) ++judging_;
    }
    if (reply.end == End::rejected || failures >= kMostFailedCalls + settings_.calls - 1) {
      end({fmt::format("the model {} failed: {}", job->call.model, reply.error), true});
    }
    if (attempt) learn(referee_.judge(*attempt));
    throw_if_stopped();
    if (failures > 1) pause_for(Seconds(0.25 * (1 << std::min(failures - 1, 7))));
  }
  const std::lock_guard lock(mutex_);
  --model_lanes_;
}

std::optional<Loop::Job> Loop::next_call(Researcher& researcher) {
  const std::lock_guard drafting(drafting_);
  const auto may_call = [&] { return !ending_ && spent_.empty() && purse_.allows_attempt(); };
  if (const std::lock_guard lock(mutex_); !may_call()) return std::nullopt;
  Job job = draft(researcher);
  Call& call = job.call;

  std::unique_lock lock(mutex_);
  for (; may_call(); changed_.wait_for(lock, kPoll)) {
    throw_if_stopped();
    if (const std::optional<Usage> quote = purse_.quote(call.prompt, job.model->settings())) {
      call.reserved = *quote;
      call.id = referee_.ledger().add_call(call);
      purse_.reserve(*quote);
      if (call.turn.move != Move::advise) purse_.count_attempt();
      return job;
    }
    if (!purse_.has_open_calls()) spent_ = purse_.shortfall(call.prompt, job.model->settings());
  }
  return std::nullopt;
}

Loop::Job Loop::draft(Researcher& researcher) {
  if (samples_.empty()) {
    Job job{researcher.draft()};
    std::vector<ModelSettings> choices;
    for (const auto& model : models_.proposers) choices.push_back(model->settings());
    const bool advice = job.call.turn.move == Move::advise;
    job.model =
        (advice && models_.adviser ? models_.adviser : models_.proposers.at(researcher.choose_model(choices))).get();
    job.call.model = job.model->settings().model;
    job.call.effort = job.model->settings().effort;
    samples_.assign(advice ? 1 : static_cast<size_t>(settings_.samples), job);
  }
  Job job = std::move(samples_.front());
  samples_.pop_front();
  return job;
}

Completion Loop::consult(const Job& job) {
  Completion reply = job.model->complete(job.call.prompt, job.call.reserved.output, [&](const std::string& state) {
    const std::lock_guard lock(mutex_);
    calls_[job.call.id] = {{job.call.model, state}, Clock::now()};
  });
  const std::lock_guard lock(mutex_);
  calls_.erase(job.call.id);
  return reply;
}

void Loop::tuner_lane() {
  while (const std::optional<AttemptId> attempt = next_tuning()) learn(referee_.judge(*attempt));
}

std::optional<AttemptId> Loop::next_tuning() {
  for (std::unique_lock lock(mutex_); !ending_ && purse_.allows_attempt();) {
    throw_if_stopped();
    if (const std::optional<Proposal> proposal = tuner_proposal()) {
      purse_.count_attempt();
      ++judging_;
      return referee_.enter(*proposal);
    }
    // What is under way may yet bring a new kernel to tune.
    if (judging_ == 0 && model_lanes_ == 0) break;
    changed_.wait_for(lock, kPoll);
  }
  return std::nullopt;
}

std::optional<Proposal> Loop::tuner_proposal() {
  std::optional<Proposal> proposal;
  for (; !proposal && !sweeps_.empty(); sweeps_.pop_front()) proposal = tuner_.propose(sweeps_.front());
  const bool filling = !budget_.attempts && model_lanes_ > 0 && settings_.sweep > 0;
  if (proposal || tuner_is_dry_ || (researcher_ && !filling)) return proposal;
  proposal = tuner_.propose();
  tuner_is_dry_ = !proposal;
  return proposal;
}

void Loop::learn(const Attempt& attempt) {
  const std::lock_guard lock(mutex_);
  --judging_;
  changed_.notify_all();
  if (is_correct(attempt.verdict.outcome)) tuner_is_dry_ = false;
  inconclusive_in_a_row_ = attempt.verdict.outcome == Outcome::inconclusive ? inconclusive_in_a_row_ + 1 : 0;
  if (inconclusive_in_a_row_ >= kMostInconclusive) {
    throw Error("{} attempts in a row could not be judged; the last: {}", kMostInconclusive, attempt.verdict.detail);
  }
  if (attempt.proposal.proposer != "model" || !is_correct(attempt.verdict.outcome)) return;
  for (int round = 0; round < settings_.sweep; ++round) {
    for (const ShapeResult& result : attempt.verdict.shapes) {
      const bool near =
          result.shape == attempt.proposal.shape && result.speedup && result.speedup->estimate * kPromising > 1;
      // A near miss gets a third of a winner's sweep.
      if (result.promoted || (near && round % 3 == 2))
        sweeps_.push_back({result.shape, attempt.id, attempt.proposal.candidate, result.time});
    }
  }
}

}  // namespace hone
