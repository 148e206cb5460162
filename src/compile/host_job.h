#pragma once

#include <string>

#include "compile/job.h"

namespace hone {

// The pass in which the host compiler builds a candidate and `tail` for the emulator, as if for `architecture`.
Job host_job(const Candidate& given, const Headers& interface, const std::string& architecture,
             const std::string& tail);

}  // namespace hone
