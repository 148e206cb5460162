#include "search/replies.h"

#include "agent/prompt_files.h"
#include "agent/reply.h"
#include "search/episode_player.h"
#include "search/proposer.h"

namespace hone {
namespace {

using End = Completion::End;

}  // namespace

Candidate parent_of(const RunContext& context, const Turn& turn) {
  return turn.parent ? context.ledger.attempt(*turn.parent).proposal.candidate : context.problem.general.candidate;
}

Proposal proposal_of(const Turn& turn, const std::string& idea, const Candidate& parent, Candidate candidate) {
  candidate.knobs = inherited_knobs(parent, candidate);
  return {to_string(Proposer::model), idea, turn.parent, turn.shape, std::move(candidate)};
}

std::optional<Proposal> proposal_from(const RunContext& context, const Turn& turn, const Completion& reply) {
  if (turn.move == Move::advise) return std::nullopt;
  const std::string& text = reply.answer.text;
  try {
    if (reply.end == End::truncated) throw Fault(Outcome::truncated, reply.error);
    if (reply.end == End::refused) throw Fault(Outcome::refused, reply.error);
    if (reply.end == End::interrupted) throw Fault(Outcome::interrupted, reply.error);
    if (reply.end != End::complete) throw Fault(Outcome::model_error, reply.error);
    const Candidate parent = parent_of(context, turn);
    return proposal_of(turn, idea_of(text), parent,
                       candidate_from(text, parent, context.problem, shown_headers(parent, context.problem)));
  } catch (const Fault& fault) {
    Proposal proposal = proposal_of(turn, idea_of(text), {}, {});
    proposal.rejection = {fault.outcome, fault.what(), fault.log};
    return proposal;
  }
}

void write_off_open_calls(const RunContext& context) {
  for (const CallId id : context.ledger.unanswered(context.run.id)) {
    const Exchange exchange = context.ledger.exchange(id);
    const Call& call = exchange.call;
    const std::optional<Usage> reserved = exchange.is_episode ? context.ledger.open_request(id) : call.reserved;
    if (!reserved) continue;
    Completion reply{End::interrupted, "the run was killed while the model was answering", {"", *reserved, true}};
    reply.answer.usage.unpriced_calls = reserved->usd > 0 ? 0 : 1;
    if (exchange.is_episode) {
      context.ledger.add_round(id, round_of(reply));
      continue;
    }
    context.ledger.add_answer(context.run, id, reply.answer, proposal_from(context, call.turn, reply),
                              context.clock.elapsed());
  }
}

}  // namespace hone
