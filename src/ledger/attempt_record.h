#pragma once

#include "ledger/ledger.h"

namespace hone {

// An attempt, and the conditions under which it was judged.
struct AttemptRecord {
  Attempt attempt;
  Bench bench;
  Run run;
  std::optional<std::string> dethronement;  // why it lost its shapes
  std::optional<Episode> episode;           // that made it
};

inline AttemptRecord record_of(const Attempt& attempt, const Ledger& ledger) {
  const std::optional<CallId> call = attempt.proposal.call;
  return {attempt, ledger.bench(attempt.bench), ledger.run(attempt.run), ledger.dethronement_of(attempt.id),
          call ? ledger.episode(*call) : std::nullopt};
}

}  // namespace hone
