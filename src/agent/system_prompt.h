#pragma once

#include <string>
#include <vector>

#include "core/attempt.h"
#include "core/problem.h"

namespace hone {

// prompts/system.md, filled in. Entry i shows i of the checker's files, as many as fit in `room` bytes together.
std::vector<std::string> write_system_prompts(const Problem& problem, const DeviceInfo& device, const Bench& bench,
                                              size_t room);

}  // namespace hone
