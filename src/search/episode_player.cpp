#include "search/episode_player.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "support/text.h"

namespace hone {
namespace {

constexpr int kMostIdleRounds = 3;             // in a row, without a call
constexpr double kResultTokensPerByte = 0.75;  // figures and machine code take far more than prose
constexpr int64_t kTokensAroundResult = 64;

}  // namespace

Round round_of(const Completion& reply) {
  using End = Completion::End;
  Round round{.usage = reply.answer.usage, .estimated = reply.answer.estimated};
  if (reply.end == End::truncated) {
    round.text = "(This message was cut off.)";
    round.remark = "Your message passed the limit on tokens, so none of its calls ran. Take a smaller step.";
  } else if (reply.end != End::complete) {
    round.failure = reply.error;
  } else {
    std::tie(round.text, round.native, round.calls) = std::tie(reply.answer.text, reply.native, reply.calls);
    if (round.calls.empty())
      round.remark = "That message called no tool. Go on, or call `finish` to hand the draft in.";
  }
  return round;
}

void note_if_unpriced(const ModelSettings& model, Usage& usage) {
  if (!model.price && usage.usd == 0 && usage.tokens() > 0) usage.unpriced_calls = 1;
}

AttemptId hand_in(Ledger& ledger, const OpenEpisode& episode, Seconds run_time) {
  const Episode& record = episode.record();
  const Proposal proposal = episode.proposal();
  Answer answer{"Idea: " + proposal.idea + "\n", record.usage(), std::ranges::any_of(record.rounds, &Round::estimated)};
  if (record.api.empty() || record.api == "agent") answer.usage.unpriced_calls = 1;
  return ledger.add_answer(ledger.run(episode.opening().run), record.id, answer, proposal, run_time).value();
}

void EpisodePlayer::play(LanguageModel& model) {
  CodingAgent* agent = model.as_agent();
  agent != nullptr ? supervise(*agent) : converse(model);
}

void EpisodePlayer::converse(LanguageModel& model) {
  const Clock::time_point start = Clock::now();
  for (int rounds = 1;; ++rounds) {
    run_waiting();
    end_if_stalled();
    end_with_run((Clock::now() - start) / rounds);
    if (episode_.record().ending) return;
    ask(model);
    throw_if_stopped();
  }
}

void EpisodePlayer::supervise(CodingAgent& agent) {
  run_waiting();
  if (episode_.record().ending) return;
  const Clock::time_point start = Clock::now();
  const auto serve = [&, calls = 0](const ToolCall& call) mutable {
    episode_.add_round({.calls = {call}});
    try {
      run_waiting();
    } catch (const Interrupted&) {
      if (StopScope::current().stop_requested()) episode_.refuse_waiting("The call was cancelled.");
      throw;
    }
    end_with_run((Clock::now() - start) / ++calls);
    watcher_("thinking");
    return CodingAgent::Served{episode_.record().rounds.back().results.at(0), episode_.record().ending.has_value()};
  };
  const Completion reply = agent.work(prompt(), serve, watcher_);
  throw_if_stopped();
  if (!trim(reply.answer.text).empty()) episode_.add_round({.text = reply.answer.text});
  if (reply.end == Completion::End::rejected)
    ending_.end({fmt::format("the agent {} failed: {}", agent.settings().model, reply.error), true});
  if (reply.end != Completion::End::complete) episode_.end({"the agent failed: " + reply.error, Outcome::model_error});
  episode_.end({"the agent ended without calling `finish`"});
}

void EpisodePlayer::run_waiting() {
  episode_.run_waiting([&](const std::string& tool) { watcher_("calling " + printable(tool)); });
}

void EpisodePlayer::end_if_stalled() {
  const std::vector<Round>& rounds = episode_.record().rounds;
  if (rounds.empty() || !rounds.back().calls.empty()) return;
  if (episode_.kernel_in(rounds.back().text)) return episode_.end({"the model answered with edits in its text"});
  const auto latest = std::views::reverse(rounds) | std::views::take(kMostIdleRounds);
  if (std::ranges::count_if(latest, [](const Round& round) { return round.calls.empty(); }) < kMostIdleRounds) return;
  const std::string& failure = rounds.back().failure;
  episode_.end(failure.empty() ? EpisodeEnding{"the model stopped calling tools"}
                               : EpisodeEnding{"the call failed: " + failure, Outcome::model_error});
}

// A draft is handed in while there is still time to judge it.
void EpisodePlayer::end_with_run(Seconds next_round) {
  if (episode_.record().ending) return;
  throw_if_stopped();
  ending_.end_unless_time_for(next_round);
  if (const std::optional<Ending> ending = ending_.ending()) episode_.end({ending->reason, Outcome::interrupted});
}

Prompt EpisodePlayer::prompt() const {
  Prompt whole = episode_.opening().prompt;
  whole.tools = episode_.record().tools;
  std::ranges::copy_if(episode_.record().rounds, std::back_inserter(whole.history),
                       [](const Round& round) { return round.failure.empty(); });
  return whole;
}

Demand EpisodePlayer::demand_of(const Prompt& prompt) const {
  const Episode& record = episode_.record();
  const Round& last = prompt.history.back();
  const int64_t added = static_cast<int64_t>(kResultTokensPerByte * static_cast<double>(last.answer_bytes())) +
                        kTokensAroundResult * (std::ssize(last.results) + 1);
  return {prompt.bytes() + prompt.episode_bytes(), last.usage.tokens() + added, record.limits.usd - record.usage().usd};
}

void EpisodePlayer::ask(LanguageModel& model) {
  using End = Completion::End;
  const Prompt sent = prompt();
  const Demand demand = demand_of(sent);
  const ModelSettings& settings = model.settings();
  if (!budget_.episode_affords(settings, demand))
    return episode_.end({fmt::format("its ${:g} were used (episode.usd)", episode_.record().limits.usd)});
  const std::optional<Reservation> reservation =
      budget_.reserve(settings, demand, [&] { return ending_.ending().has_value(); });
  if (!reservation) return episode_.end({"the run's budget was used", Outcome::interrupted});

  ledger_.add_request(episode_.record().id, reservation->usage);
  Completion reply = model.complete(sent, reservation->max_tokens, watcher_);
  note_if_unpriced(settings, reply.answer.usage);
  episode_.add_round(round_of(reply));
  budget_.settle(settings, *reservation, reply.answer);

  if (reply.end == End::too_long) episode_.end({"it filled the model's context"});
  if (reply.end == End::refused) episode_.end({reply.error, Outcome::refused});
  if (reply.end == End::rejected) episode_.end({"the call failed: " + reply.error, Outcome::model_error});
}

}  // namespace hone
