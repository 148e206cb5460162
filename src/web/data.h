#pragma once

#include "ledger/json.h"

namespace hone::web {

// What the page reads, from the server or from inside a report.

// Cheap enough to poll: a number that changes with the ledger, and what the live runs are doing.
Json state_json(const Ledger& ledger);

// Of the bench used last, if none is named.
Json overview_json(const Ledger& ledger, std::optional<BenchId> bench);

// A line of a table or a tree for each attempt.
Json rows_json(const Ledger& ledger, const std::vector<AttemptId>& ids);

Json page_json(const Ledger& ledger, AttemptId id);

constexpr int64_t kTreeLimit = 1500;

}  // namespace hone::web
