#pragma once

#include <string>

#include "core/model_settings.h"

namespace hone {

// A coding agent as a proposer: "claude", "codex", or a shell line. docs/agent.md says what the line is given.
ModelSettings agent_settings(const std::string& command);

}  // namespace hone
