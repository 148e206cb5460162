#include "search/researcher.h"

#include <algorithm>

#include "search/reply.h"

namespace hone {
namespace {

using End = Completion::End;

// Knob values carry over to an edited file, except where the edit itself changed a default.
KnobValues inherited_knobs(const Candidate& parent, const std::string& source) {
  try {
    KnobValues knobs = resolve_knobs({source});
    for (const auto& [name, initial] : parent.knobs.empty() ? KnobValues() : resolve_knobs({parent.source})) {
      if (knobs.contains(name) && knobs.at(name) == initial) knobs[name] = parent.knobs.at(name);
    }
    return resolve_knobs({source, knobs});
  } catch (const Fault&) {
    return {};  // the compile stage reports the malformed knob
  }
}

Proposal proposal_from(const Call& call, const Completion& reply, const Candidate& parent) {
  Proposal proposal{"model", idea_of(reply.answer.text), call.turn.parent, call.turn.shape};
  try {
    if (reply.end == End::truncated) throw Fault(Outcome::truncated, reply.error);
    if (reply.end == End::refused) throw Fault(Outcome::refused, reply.error);
    if (reply.end == End::interrupted) throw Fault(Outcome::interrupted, reply.error);
    if (reply.end != End::complete) throw Fault(Outcome::model_error, reply.error);
    proposal.candidate.source = source_from(reply.answer.text, parent.source);
    proposal.candidate.knobs = inherited_knobs(parent, proposal.candidate.source);
  } catch (const Fault& fault) {
    proposal.rejection = {fault.outcome, fault.what(), fault.log};
  }
  return proposal;
}

}  // namespace

Researcher::Researcher(Referee& referee, const Problem& problem, const SearchSettings& settings)
    : referee_(referee),
      problem_(problem),
      settings_(settings),
      writer_(problem, referee.evaluator().device(), referee.bench(), settings.prompt_bytes),
      climb_(referee.ledger(), referee.bench()),
      // A resumed run does not repeat the draws that it began with.
      random_(static_cast<uint64_t>(referee.run().seed) +
              static_cast<uint64_t>(referee.ledger().spend(referee.run().id).attempts)) {}

Call Researcher::draft(const std::optional<Shape>& only) {
  climb_.refresh();
  Blanks blanks;
  for (const BenchShape& entry : climb_.bench().shapes) {
    if (!problem_.blank || only.value_or(entry.shape) != entry.shape || climb_.champion(entry.shape)) continue;
    const auto blank = referee_.ledger().find_twin(climb_.bench().id, problem_.general.candidate, entry.shape);
    if (blank) blanks[entry.shape] = *blank;
  }
  Turn turn = choose_turn(climb_, settings_, random_, only, blanks);
  const bool with_history = settings_.strategy == Strategy::beam;
  Briefing briefing = gather(referee_.ledger(), problem_, climb_, turn, with_history);
  if (!with_history) briefing.turn.to_beat = {};
  briefing.counters = counters(briefing.parent, turn.shape);
  return {.run = referee_.run().id, .turn = std::move(turn), .prompt = writer_.write(std::move(briefing))};
}

size_t Researcher::choose_model(const std::vector<ModelSettings>& models) {
  const std::vector<double> shares = model_shares(climb_.exchanges(), models);
  return std::discrete_distribution<size_t>(shares.begin(), shares.end())(random_);
}

std::string Researcher::counters(const Attempt& attempt, const Shape& shape) {
  if (const std::optional<std::string> known = referee_.ledger().counters(attempt.id, shape)) return *known;
  const auto timed = std::ranges::find(attempt.verdict.shapes, shape, &ShapeResult::shape);
  if (timed == attempt.verdict.shapes.end()) return "";
  std::vector<StepTime> launches = timed->steps;
  std::erase_if(launches, [&](const StepTime& step) {
    return std::ranges::count(attempt.verdict.kernels, step.name, &KernelUsage::name) == 0;
  });
  if (launches.empty()) return "";
  const std::string& slowest = std::ranges::max_element(launches, {}, &StepTime::total)->name;
  std::string text = referee_.evaluator().counters(attempt.proposal.candidate, shape, slowest);
  if (!text.empty()) referee_.ledger().add_counters(attempt.id, shape, text);
  return text;
}

std::optional<AttemptId> Researcher::receive(const Call& call, const Completion& reply) {
  Ledger& ledger = referee_.ledger();
  std::optional<Proposal> proposal;
  if (call.turn.move != Move::advise) {
    Candidate parent = ledger.attempt(call.turn.parent).proposal.candidate;
    parent.source = self_contained(parent.source, problem_);
    proposal = proposal_from(call, reply, parent);
  }
  return ledger.add_answer(referee_.run(), call.id, reply.answer, proposal, referee_.run_time());
}

void Researcher::write_off_open_calls() {
  for (const CallId id : referee_.ledger().unanswered(referee_.run().id)) {
    const Call call = referee_.ledger().exchange(id).call;
    receive(call, {End::interrupted, "the run was killed while the model was answering", {"", call.reserved, true}});
  }
}

}  // namespace hone
