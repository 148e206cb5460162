#include "search/gather_context.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "agent/prompt_files.h"
#include "search/proposer.h"

namespace hone {
namespace {

constexpr size_t kRecent = 6, kWins = 12, kDeadEnds = 16, kRivals = 4, kAncestors = 8;
constexpr int kLessons = 8;        // from this problem, and as many from others
constexpr int kGenerations = 400;  // how far back ancestors are looked for
constexpr size_t kAdviceTurns = 12;
constexpr double kExpiry = 1.15;  // a verdict lapses once the champion is this much faster than it was then

void remember(PromptContext& context, const SearchState& state) {
  std::set<std::string> ideas;
  for (const Exchange& exchange : std::views::reverse(state.exchanges())) {
    if (!exchange.outcome || exchange.outcome == Outcome::model_error || exchange.outcome == Outcome::interrupted)
      continue;
    const bool here = exchange.call.turn.shape == context.turn.shape;
    const bool is_new = ideas.insert(exchange.idea).second;
    if (here && context.recent.size() < kRecent) {
      context.recent.push_back(exchange);
    } else if (is_new && exchange.outcome == Outcome::promoted && context.wins.size() < kWins) {
      context.wins.push_back(exchange);
    } else if (is_new && here && (exchange.outcome == Outcome::not_faster || exchange.outcome == Outcome::wrong) &&
               exchange.call.turn.to_beat < kExpiry * context.turn.to_beat && context.dead_ends.size() < kDeadEnds) {
      context.dead_ends.push_back(exchange);
    }
  }
  for (const Exchange& win : state.earlier_wins()) {
    if (context.wins.size() < kWins && ideas.insert(win.idea).second) context.wins.push_back(win);
  }
}

// The ideas that the kernel is made of, across benches. Seeds and the tuner add none.
std::vector<std::string> ancestry(const Ledger& ledger, std::optional<AttemptId> id, AttemptId lineage) {
  std::vector<std::string> ideas;
  for (int step = 0; id && step < kGenerations && ideas.size() < kAncestors; ++step) {
    const Attempt attempt = ledger.summaries({*id}).at(0);
    const Proposal& proposal = attempt.proposal;
    const bool is_idea = comes_from(proposal, Proposer::model) || comes_from(proposal, Proposer::user);
    if (is_idea && !proposal.idea.empty() && is_correct(attempt.verdict.outcome) && !ledger.dethronement_of(*id))
      ideas.push_back(proposal.idea);
    id = id == lineage ? std::nullopt : proposal.parent;
  }
  return ideas;
}

std::string latest_advice(const Ledger& ledger, const std::vector<Exchange>& tried) {
  for (const Exchange& exchange : std::views::reverse(tried) | std::views::take(kAdviceTurns)) {
    if (exchange.call.turn.move == Move::advise && exchange.answered)
      return ledger.exchange(exchange.call.id).answer.text;
  }
  return "";
}

// What the emulator has shown says nothing of a GPU.
std::vector<Lesson> lessons_for(const Ledger& ledger, const Bench& bench) {
  std::vector<Lesson> chosen;
  int own = 0, foreign = 0;
  for (const Lesson& lesson : ledger.lessons()) {
    if (lesson.emulated && !bench.emulated) continue;
    if (++(lesson.problem == bench.problem ? own : foreign) <= kLessons) chosen.push_back(lesson);
  }
  return chosen;
}

// What the compiler printed about a kernel that works.
std::string warnings_of(const Attempt& attempt) {
  return is_correct(attempt.verdict.outcome) ? attempt.verdict.log : "";
}

// With a dethronement in place of the verdict that it overturned.
Attempt as_it_stands(const Ledger& ledger, AttemptId id) {
  Attempt attempt = ledger.attempt(id);
  if (const std::optional<std::string> reason = ledger.dethronement_of(id)) {
    attempt.verdict.outcome = Outcome::wrong;
    attempt.verdict.detail = "it won, and later failed (" + *reason + ")";
  }
  return attempt;
}

void describe_last_attempt(const Ledger& ledger, const Problem& problem, PromptContext& context) {
  if (context.recent.empty() || !context.recent.front().attempt) return;
  const Exchange& last = context.recent.front();
  const Attempt attempt = ledger.attempt(*last.attempt);
  if (warnings_of(attempt) != context.warnings) context.last_warnings = warnings_of(attempt);
  const Turn& turn = last.call.turn;
  if (!turn.parent || turn.move == Move::rewrite || last.lineage != context.parent.lineage) return;
  if (attempt.proposal.candidate.source.empty()) return;
  context.last_change =
      diff_of_files(ledger.attempt(*turn.parent).proposal.candidate, attempt.proposal.candidate, problem);
}

}  // namespace

PromptContext gather(const Ledger& ledger, const Problem& problem, const SearchState& state, const Turn& turn,
                     bool with_history) {
  PromptContext context{turn, *std::ranges::find(state.bench().shapes, turn.shape, &BenchShape::shape)};
  if (turn.parent) {
    context.parent = ledger.attempt(*turn.parent);
    context.warnings = warnings_of(context.parent);
    context.counters = ledger.counters(*turn.parent, turn.shape).value_or("");
  } else {
    context.parent.proposal.candidate = problem.general.candidate;
  }
  for (const Note& note : ledger.notes(problem.name)) {
    if (note.shape.value_or(turn.shape) == turn.shape) context.notes.insert(context.notes.begin(), note);
  }
  if (!with_history) return context;

  if (turn.other) context.other = as_it_stands(ledger, *turn.other);
  remember(context, state);
  context.lessons = lessons_for(ledger, state.bench());
  context.ancestry = ancestry(ledger, turn.parent, context.parent.lineage);
  describe_last_attempt(ledger, problem, context);
  context.advice = latest_advice(ledger, state.exchanges_at(turn.shape));
  for (const Measurement& best : state.lineages(turn.shape)) {
    if (best.lineage == context.parent.lineage || context.rivals.size() == kRivals) continue;
    context.rivals.push_back(ledger.attempt(best.attempt));
    context.rivals.back().proposal.idea = ledger.attempt(best.lineage).proposal.idea;
  }
  return context;
}

}  // namespace hone
