#include "commands/adopt_attempt.h"

#include <set>

#include "core/includes.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

// A ledger of format 2 cannot always tell what a problem's own headers held.
std::vector<std::string> missing_headers(const Candidate& candidate, const Problem& problem) {
  std::set<std::string> missing;
  for (const auto& [file, text] : files_of(candidate)) {
    for (const Include& include : find_includes(text)) {
      const std::string& name = include.name;
      if (is_interface_header(name) || resolve_include(name, file, candidate.headers)) continue;
      if (problem.headers.contains(name) || (contains(text, '"' + name + '"') && name.ends_with(".cuh")))
        missing.insert(name);
    }
  }
  return {missing.begin(), missing.end()};
}

}  // namespace

Attempt adopt_attempt(Project& project, Ledger& ledger, AttemptId id, bool own_data) {
  Bench bench = ledger.bench(ledger.attempt(id).bench);
  const std::string judged_at = bench.accuracy;
  if (project.accuracy_is_named()) bench.accuracy = project.settings().accuracy;
  project.adopt(bench);
  const Problem& problem = project.problem();
  if (own_data && !project.accuracy_is_named() && judged_at != problem.own_data_accuracy) {
    throw UsageError(
        "attempt {0} was judged at the {1} tier, and your own data gets {2}. --accuracy {2} checks it at that "
        "tier, and --accuracy {1} takes it as it is",
        number(id), judged_at, problem.own_data_accuracy);
  }
  ledger.adopt_earlier_records(problem);
  Attempt attempt = ledger.attempt(id);
  if (attempt.proposal.candidate.source.empty()) {
    throw UsageError("attempt {} ({}) has no source", number(id), to_string(attempt.verdict.outcome));
  }
  const std::vector<std::string> missing = missing_headers(attempt.proposal.candidate, problem);
  if (!missing.empty() && attempt.verdict.outcome != Outcome::compile_error) {
    throw UsageError(
        "attempt {0} is missing {1}: the hone that judged it kept no headers, and the problem's files have changed "
        "since. Restore them as they were, or judge `hone show {0} --source` anew with `hone try`",
        number(id), join(missing, ", "));
  }
  return attempt;
}

}  // namespace hone
