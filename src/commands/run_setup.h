#pragma once

// What run_search() settles before it opens a device.

#include <optional>

#include "commands/project.h"
#include "search/model_turns.h"

namespace hone {

// The run of this number, or the problem's last. The project takes its settings, problem and tier, and the result has
// the limits and overrides that the project lays over them.
Run run_to_resume(Project& project, std::optional<RunId> id);

// With no limit given, a run without a model on the emulator only shows how hone works.
bool is_demonstration(const Settings& settings, bool emulated);

// The limits that the settings give, with defaults such that the run ends.
Budget budget_of(const Settings& settings, bool emulated);

// Sends nothing yet. Throws UsageError for a missing key, and for a missing price if the budget is in dollars.
Models connect_models(const Settings& settings, const Budget& budget);

}  // namespace hone
