#pragma once

// The champions as text, for the terminal and for MCP clients.

#include <string>

#include "commands/best.h"
#include "commands/replay.h"

namespace hone::cli {

std::string best_text(const BestResult& result);  // it must have a bench
std::string replay_text(const ReplayResult& result);

inline std::string shape_name(const Route& route) { return route.shape ? to_string(*route.shape) : "any"; }

}  // namespace hone::cli
