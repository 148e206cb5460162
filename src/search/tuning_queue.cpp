#include "search/tuning_queue.h"

#include <map>

#include "search/proposer.h"

namespace hone {
namespace {

constexpr double kPromising = 1.1;  // of the champion's time
constexpr Seconds kQueuePoll{0.1};

}  // namespace

TuningQueue::TuningQueue(const RunContext& context, int sweep, int model_lanes)
    : context_(context),
      sweep_(sweep),
      has_models_(model_lanes > 0),
      tuner_(context.ledger, context.bench, context.run.seed),
      model_lanes_(model_lanes) {
  restore_sweeps();
}

std::vector<TuningQueue::Step> TuningQueue::sweep_for(const Attempt& attempt) const {
  std::vector<Step> steps;
  if (!is_correct(attempt.verdict.outcome)) return steps;
  for (int round = 0; round < sweep_; ++round) {
    for (const ShapeResult& result : attempt.verdict.shapes) {
      const bool near =
          result.shape == attempt.proposal.shape && result.speedup && result.speedup->estimate * kPromising > 1;
      // A near miss gets a third of a winner's sweep.
      if (result.promoted || (near && round % 3 == 2)) steps.push_back({attempt.id, result.shape});
    }
  }
  return steps;
}

// Each of the tuner's attempts descends from the kernel that it varies, through other attempts of the tuner's.
void TuningQueue::restore_sweeps() {
  const Ledger& ledger = context_.ledger;
  std::map<AttemptId, AttemptId> kernel_of;
  std::map<Step, int> taken;
  std::vector<AttemptId> replies;
  for (const Attempt& attempt : ledger.summaries(ledger.search({.run = context_.run.id, .descending = false}).ids)) {
    const Proposal& proposal = attempt.proposal;
    if (comes_from(proposal, Proposer::model) && is_correct(attempt.verdict.outcome)) replies.push_back(attempt.id);
    if (!comes_from(proposal, Proposer::tuner) || !proposal.parent || !proposal.shape) continue;
    const AttemptId kernel = kernel_of.contains(*proposal.parent) ? kernel_of.at(*proposal.parent) : *proposal.parent;
    kernel_of[attempt.id] = kernel;
    if (!is_blameless(attempt.verdict.outcome)) ++taken[{kernel, *proposal.shape}];
  }
  for (const AttemptId id : replies) {
    for (const Step& step : sweep_for(ledger.attempt(id))) {
      if (--taken[step] < 0) owed_.push_back(step);
    }
  }
}

std::optional<Proposal> TuningQueue::next(BudgetTracker& budget, const RunEnding& ending) {
  for (std::unique_lock lock(mutex_); !ending.ending() && budget.allows_attempt();
       changed_.wait_for(lock, kQueuePoll)) {
    throw_if_stopped();
    if (std::optional<Proposal> proposal = propose()) {
      if (!budget.take_attempt()) break;
      ++being_judged_;
      return proposal;
    }
    if (being_judged_ == 0 && model_lanes_ == 0) break;
  }
  return std::nullopt;
}

std::optional<Proposal> TuningQueue::propose() {
  std::optional<Proposal> proposal;
  for (; !proposal && !owed_.empty(); owed_.pop_front()) {
    const auto& [kernel, shape] = owed_.front();
    proposal = tuner_.propose(Champion{shape, kernel, context_.ledger.attempt(kernel).proposal.candidate});
  }
  const bool filling = !context_.run.budget.attempts && model_lanes_ > 0 && sweep_ > 0;
  if (proposal || exhausted_ || (has_models_ && !filling)) return proposal;
  proposal = tuner_.propose();
  exhausted_ = !proposal;
  return proposal;
}

void TuningQueue::learn(const Attempt& attempt) {
  const std::lock_guard lock(mutex_);
  if (comes_from(attempt.proposal, Proposer::tuner)) --being_judged_;
  if (comes_from(attempt.proposal, Proposer::model)) {
    for (const Step& step : sweep_for(attempt)) owed_.push_back(step);
  }
  if (is_correct(attempt.verdict.outcome)) exhausted_ = false;
  changed_.notify_all();
}

void TuningQueue::model_lane_ended() {
  const std::lock_guard lock(mutex_);
  --model_lanes_;
  changed_.notify_all();
}

}  // namespace hone
