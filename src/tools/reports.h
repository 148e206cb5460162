#pragma once

// The parts of which the tools' results are made. Each is short, since it stays in the episode's history.

#include <string>
#include <vector>

#include "core/verdict.h"

namespace hone::tools {

// Numbered lines from `first` on, as many as a result may have, under a heading that says how to get the rest.
std::string page_of(const std::string& title, const std::vector<std::string>& lines, int64_t first);

std::string section(const std::string& heading, const std::string& text);  // nothing if the text is empty

std::string kernel_lines(const std::vector<KernelUsage>& kernels);
std::string step_lines(const std::vector<StepTime>& steps, bool emulated);

// The cases that failed and their errors, or else the largest error.
std::string error_lines(const Verdict& verdict);

}  // namespace hone::tools
