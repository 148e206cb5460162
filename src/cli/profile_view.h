#pragma once

#include <string>

#include "core/verdict.h"

namespace hone::cli {

// For someone who is writing a kernel: the time of each launch, and the worst case of each input family.
std::string profile_text(const Verdict& verdict, bool emulated);

}  // namespace hone::cli
