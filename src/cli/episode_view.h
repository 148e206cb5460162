#pragma once

#include <string>

#include "core/episode.h"

namespace hone::cli {

std::string episode_line(const Episode& episode);  // "7: 12 calls, 3.2 GPU seconds; finished"

// A row for each call, with the first line of its result and what it cost.
std::string calls_table(const Episode& episode);

// Every message, call and result in full.
std::string playback_text(const Episode& episode);

// The tools as text, for a model that is given no schemas.
std::string tools_text(const std::vector<Tool>& tools);

}  // namespace hone::cli
