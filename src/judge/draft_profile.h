#pragma once

#include "core/draft_tests.h"
#include "judge/examination.h"

namespace hone {

// DraftTester::profile() of a draft that has passed `input`. Throws a Fault only if its steps cannot be timed: the
// profile says why it lacks lines, and a remark why it lacks phases.
DraftProfile profile_draft(Examination& exam, const Case& input, const std::string& kernel);

// The lines of the draft that the hotspots belong to, the slowest first. Code of the library counts for its caller.
std::vector<LineTime> rank_lines(const std::vector<Hotspot>& hotspots, const Candidate& draft);

}  // namespace hone
