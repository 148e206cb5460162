#include "core/verdict.h"

#include <algorithm>

namespace hone {

double CaseResult::gate_use() const {
  double worst = 0;
  for (const Residual& residual : residuals) worst = std::max(worst, residual.share);
  return worst;
}

double Verdict::gate_use() const {
  double worst = 0;
  for (const CaseResult& result : cases) worst = std::max(worst, result.gate_use());
  return worst;
}

void Verdict::add(const CaseResult& result) {
  const auto known = std::ranges::find(cases, result.input, &CaseResult::input);
  if (known == cases.end()) return cases.push_back(result);
  if (result.timing) known->timing = result.timing;
  for (size_t i = 0; i < known->residuals.size(); ++i) {
    known->residuals[i].share = std::max(known->residuals[i].share, result.residuals.at(i).share);
  }
}

}  // namespace hone
