#include "commands/best.h"

#include <tuple>

namespace hone {

BestResult best(Project& project) {
  const std::unique_ptr<Ledger> ledger = project.open_ledger(Ledger::Access::read);
  const std::string& evaluator = project.settings().evaluator;
  BestResult result{
      project.latest_bench(*ledger, evaluator == "auto" ? std::nullopt : std::optional(evaluator == "emulator"))};
  if (!result.bench) return result;
  result.problem_changed = result.bench->version != project.problem().version;
  result.champions = ledger->champions(*result.bench);
  for (const Champion& champion : result.champions) {
    const AttemptId design = ledger->design_of(champion.attempt);
    Victory victory{champion.shape, design, ledger->summaries({design}).at(0).proposal.idea};
    const Attempt attempt = ledger->attempt(champion.attempt);
    for (const ShapeResult& race : attempt.verdict.shapes) {
      if (race.shape == champion.shape) std::tie(victory.rival, victory.speedup) = std::pair(race.rival, race.speedup);
    }
    result.victories.push_back(victory);
  }
  return result;
}

}  // namespace hone
