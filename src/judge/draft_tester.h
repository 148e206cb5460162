#pragma once

#include "core/draft_tests.h"
#include "judge/examination.h"

namespace hone {

// Takes drafts through the judge's own stages, on inputs that repeat. Its arguments must outlive it.
class PooledTester : public DraftTester {
 public:
  PooledTester(const Problem& problem, const Suite& suite, CandidateBuilder& builder)
      : problem_(problem), suite_(suite), builder_(builder) {}

  [[nodiscard]] const std::vector<Case>& benchmarks() const override { return suite_.benchmarks(); }

  void prepare(const Candidate& draft, const Shape& shape) override;
  DraftTest check(const Candidate& draft, const Shape& shape, bool thorough) override;
  DraftTest check(const Candidate& draft, const Case& input, int draws) override;
  DraftTest time(const Candidate& draft, const Shape& shape, const std::optional<Champion>& champion) override;
  DraftTest time(const Candidate& draft, const Case& input, const std::optional<Champion>& champion) override;
  DraftTest profile(const Candidate& draft, const Case& input, const std::string& kernel) override;

 private:
  DraftTest race(const Candidate& draft, const std::vector<Case>& cases, const std::optional<Champion>& champion);
  // Calls `stages` if the problem has such a case and the plan accepts it.
  DraftTest test(const Candidate& draft, const Case& input, const std::function<void(Examination&)>& stages);

  [[nodiscard]] std::vector<Case> gate_at(const Shape& shape) const;

  const Problem& problem_;
  const Suite& suite_;
  CandidateBuilder& builder_;
};

}  // namespace hone
