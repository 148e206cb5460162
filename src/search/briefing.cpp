#include "search/briefing.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "support/diff.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kRecent = 6, kWins = 12, kDeadEnds = 16, kRivals = 4;
constexpr size_t kAdviceTurns = 12;
constexpr double kExpiry = 1.15;  // a verdict lapses once the champion is this much faster than it was then

std::string included_name(std::string_view line) {
  line = trim(line);
  if (!line.starts_with("#include")) return "";
  line = trim(line.substr(8));
  return line.size() > 2 ? std::string(line.substr(1, line.find_first_of("\">", 1) - 1)) : "";
}

void write_out(const std::string& source, const Problem& problem, std::set<std::string>& seen, std::string& whole) {
  for (const std::string& line : split_lines(source)) {
    const std::string name = included_name(line);
    if (trim(line) == "#pragma once" || (!name.empty() && !seen.insert(name).second)) continue;
    if (problem.headers.contains(name) && !name.starts_with("hone/")) {
      write_out(problem.headers.at(name), problem, seen, whole);
    } else if (!line.empty() || !whole.ends_with("\n\n")) {
      whole += line + "\n";
    }
  }
}

void remember(Briefing& briefing, const Climb& climb) {
  std::set<std::string> ideas;
  for (const Exchange& exchange : std::views::reverse(climb.exchanges())) {
    if (!exchange.outcome || exchange.outcome == Outcome::model_error || exchange.outcome == Outcome::interrupted)
      continue;
    const bool here = exchange.call.turn.shape == briefing.turn.shape;
    const bool is_new = ideas.insert(exchange.idea).second;
    if (here && briefing.recent.size() < kRecent) {
      briefing.recent.push_back(exchange);
    } else if (is_new && exchange.outcome == Outcome::promoted && briefing.wins.size() < kWins) {
      briefing.wins.push_back(exchange);
    } else if (is_new && here && (exchange.outcome == Outcome::not_faster || exchange.outcome == Outcome::wrong) &&
               exchange.call.turn.to_beat < kExpiry * briefing.turn.to_beat && briefing.dead_ends.size() < kDeadEnds) {
      briefing.dead_ends.push_back(exchange);
    }
  }
}

std::string latest_advice(const Ledger& ledger, const std::vector<Exchange>& tried) {
  for (const Exchange& exchange : std::views::reverse(tried) | std::views::take(kAdviceTurns)) {
    if (exchange.call.turn.move == Move::advise && exchange.answered)
      return ledger.exchange(exchange.call.id).answer.text;
  }
  return "";
}

std::string last_change(const Ledger& ledger, const Problem& problem, const Briefing& briefing) {
  if (briefing.recent.empty()) return "";
  const Exchange& last = briefing.recent.front();
  if (!last.attempt || last.family != briefing.parent.family || last.call.turn.move == Move::rewrite) return "";
  const std::string after = ledger.attempt(*last.attempt).proposal.candidate.source;
  const std::string before = ledger.attempt(last.call.turn.parent).proposal.candidate.source;
  return after.empty() ? "" : unified_diff(self_contained(before, problem), self_contained(after, problem));
}

}  // namespace

std::string self_contained(const std::string& source, const Problem& problem) {
  const auto is_own_header = [&](const std::string& line) {
    const std::string name = included_name(line);
    return problem.headers.contains(name) && !name.starts_with("hone/");
  };
  if (std::ranges::none_of(split_lines(source), is_own_header)) return source;
  std::set<std::string> seen;
  std::string whole;
  write_out(source, problem, seen, whole);
  return whole;
}

Briefing gather(const Ledger& ledger, const Problem& problem, const Climb& climb, const Turn& turn, bool with_history) {
  Briefing briefing{turn, *std::ranges::find(climb.bench().shapes, turn.shape, &BenchShape::shape),
                    ledger.attempt(turn.parent)};
  briefing.source = self_contained(briefing.parent.proposal.candidate.source, problem);
  for (const Note& note : ledger.notes(problem.name)) {
    if (note.shape.value_or(turn.shape) == turn.shape) briefing.notes.insert(briefing.notes.begin(), note);
  }
  if (!with_history) return briefing;

  if (turn.other) briefing.other = ledger.attempt(*turn.other);
  if (briefing.other && turn.move == Move::combine) {
    const std::string whole = self_contained(briefing.other->proposal.candidate.source, problem);
    const std::string diff = unified_diff(briefing.source, whole);
    briefing.other_is_diff = diff.size() < whole.size();
    briefing.other_source = briefing.other_is_diff ? diff : whole;
  }
  remember(briefing, climb);
  briefing.last_change = last_change(ledger, problem, briefing);
  briefing.advice = latest_advice(ledger, climb.exchanges_at(turn.shape));
  for (const Measurement& best : climb.families(turn.shape)) {
    if (best.family == briefing.parent.family || briefing.rivals.size() == kRivals) continue;
    briefing.rivals.push_back(ledger.attempt(best.attempt));
    briefing.rivals.back().proposal.idea = ledger.attempt(best.family).proposal.idea;
  }
  return briefing;
}

}  // namespace hone
