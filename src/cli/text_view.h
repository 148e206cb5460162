#pragma once

#include <string>
#include <vector>

#include "ledger/ledger.h"

namespace hone::cli {

std::string attempt_line(const Attempt& attempt);
std::string champions_text(const Bench& bench, const std::vector<Champion>& champions);

// Times, gate use and kernels, and each step's time if `with_steps`.
std::string results_text(const Verdict& verdict, bool emulated, bool with_steps);

// What a user has to know when the times come from the emulator.
std::string emulation_notice(const std::string& missing_gpu);

}  // namespace hone::cli
