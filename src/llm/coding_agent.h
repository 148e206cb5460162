#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/language_model.h"

namespace hone::llm {

// Runs the agent's command once for each turn, in an empty folder, with the prompt on stdin and the tools behind an
// MCP server. `secrets` are blanked in what it sends and prints.
std::unique_ptr<LanguageModel> coding_agent(ModelSettings settings, std::vector<std::string> secrets);

}  // namespace hone::llm
