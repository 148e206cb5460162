#pragma once

#include "evaluate/protocol.h"
#include "support/files.h"

namespace hone {

// Nsight Compute, in the toolkit or on PATH.
std::optional<fs::path> find_ncu();

// Answers Verb::count in a worker of its own, under Nsight Compute. The reply has no tensor if the tool is missing or
// may not read the counters.
Reply read_counters(Setup setup, const std::string& card, Request request);

// The tool's CSV as lines for a prompt. Empty if it holds no metric.
std::string describe_counters(std::string_view csv);

}  // namespace hone
