#include "search/researcher.h"

#include <algorithm>

#include "search/reply.h"
#include "support/error.h"

namespace hone {
namespace {

constexpr int kRecent = 6;
constexpr int kMostRepairs = 2;
constexpr int kMostFailures = 3;

// Knob values carry over to an edited file, except where the edit itself changed a default.
KnobValues inherited_knobs(const Candidate& parent, const std::string& source) {
  KnobValues kept;
  const KnobValues before = resolve_knobs({parent.source});
  for (const auto& [name, initial] : resolve_knobs({source})) {
    if (before.contains(name) && before.at(name) == initial) kept[name] = parent.knobs.at(name);
  }
  return kept;
}

void take_reply(Proposal& proposal, const Completion& reply, const Candidate& parent) {
  using End = Completion::End;
  proposal.reply = reply.text;
  proposal.usage = reply.usage;
  proposal.idea = idea_of(reply.text);
  try {
    if (reply.end == End::truncated) throw Fault(Outcome::truncated, reply.error);
    if (reply.end == End::refused) throw Fault(Outcome::refused, reply.error);
    if (reply.end != End::complete) throw Fault(Outcome::model_error, reply.error);
    proposal.candidate.source = source_from(reply.text, parent.source);
    proposal.candidate.knobs = inherited_knobs(parent, proposal.candidate.source);
  } catch (const Fault& fault) {
    proposal.rejection = {fault.outcome, fault.what(), fault.log};
  }
}

}  // namespace

Researcher::Researcher(const Ledger& ledger, Bench bench, PromptWriter writer,
                       std::vector<std::unique_ptr<LanguageModel>> models, int64_t seed)
    : ledger_(ledger),
      bench_(std::move(bench)),
      writer_(std::move(writer)),
      models_(std::move(models)),
      random_(static_cast<uint64_t>(seed)) {}

Briefing Researcher::next_turn() {
  const std::vector<Champion> champions = ledger_.champions(bench_);
  std::vector<double> weights;
  for (const BenchShape& entry : bench_.shapes)
    weights.push_back(champion_of(champions, entry.shape) != nullptr ? entry.weight : 0);
  BenchShape target = bench_.shapes.at(std::discrete_distribution<size_t>(weights.begin(), weights.end())(random_));

  const std::vector<Attempt> last = ledger_.history({.bench = bench_.id, .proposer = "model", .last = 1});
  const bool broken = calls_ > 0 && !last.empty() && !is_correct(last[0].verdict.outcome);
  repairs_ = broken && repairs_ < kMostRepairs ? repairs_ + 1 : 0;
  if (repairs_ > 0) target = *std::ranges::find(bench_.shapes, *last[0].proposal.shape, &BenchShape::shape);

  Briefing turn{target, ledger_.attempt(champion_of(champions, target.shape)->attempt),
                ledger_.history({.bench = bench_.id, .shape = target.shape, .proposer = "model", .last = kRecent})};
  if (!turn.recent.empty()) turn.recent.back() = ledger_.attempt(turn.recent.back().id);  // for its log
  return turn;
}

Proposal Researcher::propose() {
  const Briefing turn = next_turn();
  const Prompt prompt = writer_.write(turn);
  LanguageModel& model = *models_.at(calls_++ % models_.size());
  Proposal proposal{.proposer = "model",
                    .parent = turn.parent.id,
                    .shape = turn.target.shape,
                    .model = model.name(),
                    .prompt = prompt.system + "\n" + prompt.user};
  try {
    const Completion reply = model.complete(prompt);
    take_reply(proposal, reply, turn.parent.proposal.candidate);
    failures_in_a_row_ = reply.end == Completion::End::failed ? failures_in_a_row_ + 1 : 0;
    if (reply.end == Completion::End::rejected || failures_in_a_row_ >= kMostFailures) {
      fatal_error_ = fmt::format("the model {} failed: {}", model.name(), reply.error);
    }
  } catch (const Interrupted&) {
    proposal.rejection = {Outcome::interrupted, "the run was stopped while the model was answering"};
  }
  return proposal;
}

}  // namespace hone
