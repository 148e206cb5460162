#include "commands/show.h"

#include <set>

#include "support/diff.h"
#include "support/error.h"

namespace hone {
namespace {

// An attempt can be read without its problem, which only adds the headers that an earlier release did not keep.
std::unique_ptr<Ledger> ledger_for_reading(Project& project) {
  std::unique_ptr<Ledger> ledger = project.read_ledger();
  try {
    ledger->adopt_earlier_records(project.problem());
  } catch (const UsageError&) {
    return ledger;
  }
  return ledger;
}

Attempt attempt_with_code(const Ledger& ledger, AttemptId id) {
  Attempt attempt = ledger.attempt(id);
  if (attempt.proposal.candidate.source.empty()) {
    throw UsageError("attempt {} ({}) has no source; `hone show {} --reply` prints what the model said", number(id),
                     to_string(attempt.verdict.outcome), number(id));
  }
  return attempt;
}

// The keys whose values differ, or that one side lacks.
template <typename Value>
std::set<std::string> differing(const std::map<std::string, Value>& a, const std::map<std::string, Value>& b) {
  std::set<std::string> keys;
  for (const auto* side : {&a, &b}) {
    for (const auto& [key, value] : *side) {
      if (!a.contains(key) || !b.contains(key) || a.at(key) != b.at(key)) keys.insert(key);
    }
  }
  return keys;
}

}  // namespace

AttemptRecord show(Project& project, AttemptId id) {
  const std::unique_ptr<Ledger> ledger = ledger_for_reading(project);
  return record_of(ledger->attempt(id), *ledger);
}

DiffResult diff(Project& project, const DiffRequest& request) {
  const std::unique_ptr<Ledger> ledger = ledger_for_reading(project);
  const Proposal later = attempt_with_code(*ledger, request.after).proposal;
  const std::optional<AttemptId> base = request.before ? request.before : later.parent;
  if (!base)
    throw UsageError("attempt {} has no parent; name a second attempt to compare it with", number(request.after));
  Candidate before = attempt_with_code(*ledger, *base).proposal.candidate, after = later.candidate;

  DiffResult result{.before = *base, .after = request.after, .main_hunks = unified_diff(before.source, after.source)};
  for (const std::string& name : differing(before.knobs, after.knobs)) {
    const auto value = [&](const KnobValues& knobs) {
      return knobs.contains(name) ? std::optional(knobs.at(name)) : std::nullopt;
    };
    result.knobs.push_back({name, value(before.knobs), value(after.knobs)});
  }
  for (const std::string& name : differing(before.headers, after.headers)) {
    result.header_hunks[name] = unified_diff(before.headers[name], after.headers[name]);
  }
  return result;
}

}  // namespace hone
