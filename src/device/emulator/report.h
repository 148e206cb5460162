#pragma once

#include <string>

namespace hone::emulator {

// One line from what a runner printed as it died: what happened, and where in the candidate.
std::string summarize_report(const std::string& report, const std::string& ending);

}  // namespace hone::emulator
