#pragma once

#include "ledger/ledger.h"

namespace hone {

// An attempt, and the conditions under which it was judged.
struct AttemptRecord {
  Attempt attempt;
  Bench bench;
  Run run;
  std::optional<std::string> dethronement;  // why it lost its shapes
};

inline AttemptRecord record_of(const Attempt& attempt, const Ledger& ledger) {
  return {attempt, ledger.bench(attempt.bench), ledger.run(attempt.run), ledger.dethronement_of(attempt.id)};
}

}  // namespace hone
