#pragma once

#include "commands/project.h"

namespace hone {

// Makes the project's problem that of the attempt, and loads it. For a user's `own_data` the tier is the problem's
// choice, and for anything else the attempt's, unless the user has named one. Throws UsageError if it has no source,
// lacks headers, or was judged at a tier that the user would not expect.
Attempt adopt_attempt(Project& project, Ledger& ledger, AttemptId id, bool own_data);

}  // namespace hone
