#include "search/attempt_recorder.h"

#include <fmt/core.h>

#include "search/proposer.h"

namespace hone {

AttemptId AttemptRecorder::enter(Proposal proposal) {
  try {
    proposal.candidate.knobs = resolve_knobs(proposal.candidate);
  } catch (const Fault&) {
    proposal.candidate.knobs.clear();  // the compile stage reports the malformed knob
  }
  return context_.ledger.add_attempt(context_.run, proposal);
}

Attempt AttemptRecorder::judge(AttemptId id) {
  Ledger& ledger = context_.ledger;
  const Attempt attempt = ledger.attempt(id);
  try {
    // A win over a champion that has been replaced meanwhile has to be won again.
    for (bool recorded = attempt.judged; !recorded;) {
      const Verdict verdict = decide(attempt);
      recorded = ledger.add_verdict(id, verdict, context_.clock.elapsed());
    }
  } catch (const Interrupted&) {
    ledger.add_verdict(id, {Outcome::interrupted, "the run was stopped"}, context_.clock.elapsed());
    throw;
  }
  Attempt judged = ledger.attempt(id);
  if (observer_) observer_(judged);
  return judged;
}

Verdict AttemptRecorder::decide(const Attempt& attempt) {
  const Proposal& proposal = attempt.proposal;
  const Ledger& ledger = context_.ledger;
  // A seed is entered a second time only on purpose: see Seeder.
  const std::optional<AttemptId> twin =
      comes_from(proposal, Proposer::seed)
          ? std::nullopt
          : ledger.find_twin(context_.bench.id, proposal.candidate, proposal.shape, attempt.id);
  if (twin) return {Outcome::duplicate, fmt::format("the same code and knobs as #{}", number(*twin))};

  const Scope scope{.shape = proposal.shape,
                    .spread = comes_from(proposal, Proposer::model),
                    .thorough = comes_from(proposal, Proposer::user)};
  return context_.evaluator.judge(proposal.candidate, scope, ledger.champions(context_.bench));
}

void AttemptRecorder::recover() {
  const Ledger& ledger = context_.ledger;
  for (const AttemptId id : ledger.unjudged(context_.run.id)) judge(id);
  const Search stopped{.run = context_.run.id,
                       .outcome = Outcome::interrupted,
                       .proposer = to_string(Proposer::model),
                       .descending = false};
  for (const AttemptId id : ledger.search(stopped).ids) {
    const Proposal paid = ledger.attempt(id).proposal;
    if (paid.candidate.source.empty() || ledger.find_twin(context_.bench.id, paid.candidate, paid.shape)) continue;
    if (ledger.has_timed_out(context_.bench.id, paid.candidate, paid.shape)) continue;
    judge(enter({.proposer = to_string(Proposer::seed),
                 .idea = fmt::format("#{} again: {}", number(id), paid.idea),
                 .parent = id,
                 .shape = paid.shape,
                 .candidate = paid.candidate}));
  }
}

}  // namespace hone
