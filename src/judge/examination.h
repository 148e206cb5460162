#pragma once

#include <functional>

#include "judge/candidate_builder.h"
#include "judge/suite.h"

namespace hone {

// One candidate before the judge, and what its stages have found so far.
struct Examination {
  const Problem& problem;
  const Suite& suite;
  CandidateBuilder& builder;
  bool is_draft = false;  // as in a Workload
  BuiltCandidate built;
  Verdict verdict;
  std::vector<std::string> remarks;  // for the end of the verdict's detail, whatever its outcome

  // What a verdict has no place for.
  std::vector<Printed> printed;
  std::vector<CaseResult> champion_cases;
  Seconds device_time{};

  // Compiles the candidate's plan, calls `stages`, and completes the verdict. A Fault becomes its outcome.
  void run(const Candidate& candidate, const std::function<void()>& stages);

  // The cases whose shape the candidate's plan accepts.
  std::vector<Case> accepted(const std::vector<Case>& cases) { return builder.accepted(built, cases); }

  Workload workload(const std::vector<Case>& cases);

  Reply ask(const Request& request);
};

Fault declined(const std::string& what);

// Twice each, which meets both poisons and, on the emulator, both orders of threads.
std::vector<Case> repeated(const std::vector<Case>& cases);

}  // namespace hone
