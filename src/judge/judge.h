#pragma once

#include <functional>
#include <set>

#include "judge/champion_fault.h"
#include "judge/examination.h"
#include "judge/worker_evaluator.h"

namespace hone {

// One candidate's way through the stages of judge/checks.h and judge/timing.h: the cheapest first, and no further than
// the first failure. An object serves one call.
class Judge {
 public:
  Judge(const Problem& problem, const Suite& suite, CandidateBuilder& builder, const Setup& setup)
      : exam_{problem, suite, builder}, setup_(setup) {}

  // A champion that fails by its own fault is dethroned, and the candidate competes as if its shapes were vacant.
  // Whether a predecessor has to be beaten there is for the ledger to say.
  Verdict challenge(const Candidate& candidate, const Scope& scope, const std::vector<Champion>& champions);

  Verdict replay(const Candidate& candidate, const std::optional<Shape>& shape, Gate gate);

 private:
  Verdict run_stages(const Candidate& candidate, const std::function<void()>& stages);
  void compete(const Scope& scope);
  void settle(const ChampionFault& fault);
  void require_every_test();
  void check_untimed(const Scope& scope, Gate gate);

  std::vector<Shape> served_shapes();
  std::vector<Shape> screen(const std::vector<Shape>& shapes);
  [[nodiscard]] std::vector<Case> benchmarks_at(const std::vector<Shape>& shapes) const;

  Examination exam_;
  const Setup& setup_;
  std::vector<Champion> champions_;
  std::set<AttemptId> overdue_;  // champions that have missed one deadline
};

}  // namespace hone
