#pragma once

#include "judge/candidate_builder.h"
#include "judge/suite.h"

namespace hone {

// One candidate before the judge, and what its stages have found so far.
struct Examination {
  const Problem& problem;
  const Suite& suite;
  CandidateBuilder& builder;
  BuiltCandidate built;
  Verdict verdict;
  std::vector<std::string> remarks;  // for the end of the verdict's detail, whatever its outcome

  // The cases whose shape the candidate's plan accepts.
  std::vector<Case> accepted(const std::vector<Case>& cases) { return builder.accepted(built, cases); }

  Workload workload(const std::vector<Case>& cases) { return builder.workload(built, cases); }
};

}  // namespace hone
