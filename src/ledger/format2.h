#pragma once

// Format 2 kept an attempt's main file and not its headers, and hashed every header into the problem's version.

#include "ledger/sql.h"

namespace hone::format2 {

// Takes the tables to format 3, and gives each attempt the headers that its release shipped.
void migrate(SQLite::Database& db);

// Finds the benches whose version shows that they were judged with this problem's files. Their attempts get the
// problem's own headers, and the bench gets today's version, so that its runs and prompts go on.
void match_benches(SQLite::Database& db, const Problem& problem);

}  // namespace hone::format2
