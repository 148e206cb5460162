#include "search/loop.h"

#include "search/budget.h"
#include "support/error.h"
#include "support/parallel.h"

namespace hone {
namespace {

constexpr int kMostInconclusive = 20;

}  // namespace

Loop::Loop(Referee& referee, Researcher* researcher, Budget budget, int sweep)
    : referee_(referee),
      researcher_(researcher),
      tuner_(referee.ledger(), referee.bench(), referee.run().seed),
      budget_(budget),
      sweep_(sweep),
      spend_(referee.ledger().spend(referee.run().id)) {}

Spend Loop::spend() const {
  const std::lock_guard lock(mutex_);
  return {spend_.attempts, referee_.run_time(), spend_.usage};
}

std::string Loop::run(int lanes) {
  if (referee_.ledger().champions(referee_.bench()).empty()) {
    throw Error("no starting kernel passed, so there is nothing to climb from; `hone history` says why");
  }
  std::exception_ptr failure;
  parallel_for(static_cast<size_t>(lanes), lanes, [&](size_t) {
    try {
      work();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure) failure = std::current_exception();
      request_stop();  // the other lanes
    }
  });
  clear_stop();
  if (failure) std::rethrow_exception(failure);
  return ending_;
}

void Loop::work() {
  while (const std::optional<Entered> entered = next()) learn(referee_.judge(entered->id, entered->rejection));
}

std::optional<Loop::Entered> Loop::next() {
  std::unique_lock lock(mutex_);
  for (; ending_.empty(); changed_.wait_for(lock, Seconds(0.1))) {
    throw_if_stopped();
    spend_.time = referee_.run_time();
    std::optional<std::string> spent = exhausted(budget_, spend_);
    if (const std::optional<Proposal> proposal = spent ? std::nullopt : tuner_proposal()) {
      ++spend_.attempts;
      ++in_flight_;
      return Entered{referee_.enter(*proposal)};
    }
    if (researcher_ != nullptr) spent = exhausted(budget_, spend_, dearest_call_);
    if (researcher_ != nullptr && !spent && !model_busy_) return ask_model(lock);

    // An attempt in flight may yet bring a new champion to tune.
    if (in_flight_ == 0) ending_ = spent ? "the budget of " + *spent + " is used" : "the tuner has nothing left to try";
  }
  return std::nullopt;
}

std::optional<Proposal> Loop::tuner_proposal() {
  if (researcher_ == nullptr) return tuner_.propose();
  std::optional<Proposal> proposal;
  for (; !proposal && !sweeps_.empty(); sweeps_.pop_front()) proposal = tuner_.propose(sweeps_.front());
  return proposal;
}

// The model stays busy until its attempt is judged, so that the next prompt can tell what became of it.
Loop::Entered Loop::ask_model(std::unique_lock<std::mutex>& lock) {
  model_busy_ = true;
  ++spend_.attempts;
  ++in_flight_;
  lock.unlock();
  const Proposal proposal = researcher_->propose();
  const AttemptId id = referee_.enter(proposal);
  lock.lock();
  spend_.usage += proposal.usage;
  if (proposal.usage.tokens() > dearest_call_.tokens()) dearest_call_ = proposal.usage;
  return {id, proposal.rejection};
}

void Loop::learn(const Attempt& attempt) {
  const std::lock_guard lock(mutex_);
  --in_flight_;
  changed_.notify_all();
  inconclusive_in_a_row_ = attempt.verdict.outcome == Outcome::inconclusive ? inconclusive_in_a_row_ + 1 : 0;
  if (inconclusive_in_a_row_ >= kMostInconclusive) {
    throw Error("{} attempts in a row could not be judged; the last: {}", kMostInconclusive, attempt.verdict.detail);
  }
  if (attempt.proposal.proposer != "model") return;
  if (!researcher_->fatal_error().empty()) throw Error("{}", researcher_->fatal_error());
  model_busy_ = false;
  for (int round = 0; round < sweep_; ++round) {
    for (const ShapeResult& result : attempt.verdict.shapes) {
      if (result.promoted) sweeps_.push_back(result.shape);
    }
  }
}

}  // namespace hone
