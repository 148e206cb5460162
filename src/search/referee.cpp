#include "search/referee.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/parallel.h"

namespace hone {
namespace {

Scope scope_of(const Proposal& proposal) {
  return {proposal.shape, proposal.proposer == "model", proposal.proposer == "user"};
}

}  // namespace

Referee::Referee(Ledger& ledger, Evaluator& evaluator, Run run, Observer observer)
    : ledger_(ledger),
      evaluator_(evaluator),
      run_(std::move(run)),
      bench_(ledger.bench(run_.bench)),
      observer_(std::move(observer)),
      earlier_time_(ledger.spend(run_.id).time) {}

AttemptId Referee::enter(Proposal proposal) {
  try {
    proposal.candidate.knobs = resolve_knobs(proposal.candidate);
  } catch (const Fault&) {
    proposal.candidate.knobs.clear();  // the compile stage reports the malformed knob
  }
  return ledger_.add_attempt(run_, proposal);
}

Attempt Referee::judge(AttemptId id) {
  const Attempt attempt = ledger_.attempt(id);
  try {
    // A win over a champion that has been replaced meanwhile has to be won again.
    for (bool recorded = attempt.judged; !recorded;) {
      const Verdict verdict = decide(attempt);
      recorded = ledger_.add_verdict(id, verdict, run_time());
    }
  } catch (const Interrupted&) {
    ledger_.add_verdict(id, {Outcome::interrupted, "the run was stopped"}, run_time());
    throw;
  }
  Attempt judged = ledger_.attempt(id);
  observer_(judged);
  return judged;
}

Verdict Referee::decide(const Attempt& attempt) {
  const Proposal& proposal = attempt.proposal;

  if (const auto twin = ledger_.find_twin(bench_.id, proposal.candidate, proposal.shape, attempt.id)) {
    return {Outcome::duplicate, fmt::format("the same code and knobs as #{}", number(*twin))};
  }
  return evaluator_.judge(proposal.candidate, scope_of(proposal), ledger_.champions(bench_));
}

std::vector<Proposal> Referee::earlier_champions() const {
  std::vector<Proposal> proposals;
  std::vector<Champion> covered = ledger_.champions(bench_);
  for (const Bench& other : ledger_.benches(bench_.problem)) {
    if (other.emulated != bench_.emulated || other.accuracy != bench_.accuracy) continue;
    for (const Champion& champion : ledger_.champions(other)) {
      if (champion_of(covered, champion.shape) != nullptr) continue;
      covered.push_back(champion);
      proposals.push_back(
          {.proposer = "seed",
           .idea = fmt::format("the champion on {} with {}, measured again", other.device, other.compiler),
           .parent = champion.attempt,
           .shape = champion.shape,
           .candidate = champion.candidate});
    }
  }
  return proposals;
}

void Referee::recover() {
  for (const AttemptId id : ledger_.unjudged(run_.id)) judge(id);
  const Search stopped{.run = run_.id, .outcome = Outcome::interrupted, .proposer = "model", .descending = false};
  for (const AttemptId id : ledger_.search(stopped).ids) {
    const Proposal paid = ledger_.attempt(id).proposal;
    if (paid.candidate.source.empty() || ledger_.find_twin(bench_.id, paid.candidate, paid.shape)) continue;
    judge(enter({"seed", fmt::format("#{} again: {}", number(id), paid.idea), id, paid.shape, paid.candidate}));
  }
}

void Referee::seed(const std::vector<ShippedKernel>& kernels, int threads, const std::optional<Shape>& only) {
  const FileLock turn = ledger_.lock_for_seeding(bench_.id);
  for (const AttemptId id : ledger_.unjudged(run_.id)) {
    if (ledger_.attempt(id).proposal.proposer == "seed") judge(id);
  }

  const auto judge_new = [&](Proposal proposal) {
    if (only && proposal.shape.value_or(*only) != *only) return;
    if (only) proposal.shape = only;
    if (proposal.shape && std::ranges::count(bench_.shapes, *proposal.shape, &BenchShape::shape) == 0) return;
    if (!ledger_.find_twin(bench_.id, proposal.candidate, proposal.shape)) judge(enter(proposal));
  };
  const std::vector<Proposal> earlier = earlier_champions();
  parallel_for(earlier.size(), threads, [&](size_t i) { judge_new(earlier[i]); });

  // Kernels for one shape each cannot meet, so they go together. The others take turns.
  std::vector<Proposal> specialised;
  std::vector<Proposal> general;
  for (const ShippedKernel& kernel : kernels) {
    const std::optional<Shape> shape = kernel.shape.dims.empty() ? std::nullopt : std::optional(kernel.shape);
    (shape ? specialised : general)
        .push_back({.proposer = "seed", .idea = kernel.file, .shape = shape, .candidate = kernel.candidate});
  }
  parallel_for(specialised.size(), threads, [&](size_t i) { judge_new(specialised[i]); });
  std::ranges::for_each(general, judge_new);
}

}  // namespace hone
