#pragma once

#include <memory>
#include <vector>

#include "commands/project.h"

namespace hone {

struct HistoryResult {
  std::vector<AttemptId> ids;  // oldest first
  int64_t total = 0;           // of the matches, before the limit
  bool ledger_is_empty = false;
  std::unique_ptr<Ledger> ledger;  // for their summaries, which a long history reads a page at a time
};

// The latest attempts that match. Throws UsageError if `wanted` names a run that does not exist.
HistoryResult history(const Project& project, const Search& wanted);

}  // namespace hone
