#pragma once

#include <string>

#include "compile/job.h"

namespace hone {

// What the code does besides its work: AddressSanitizer's checks, or the counts of hone/emulator/costs.h.
enum class Probes { checks, costs };

// The pass in which the host compiler builds a candidate and `tail` for the emulator, as if for `architecture`.
Job host_job(const Candidate& given, const Headers& interface, const std::string& architecture, const std::string& tail,
             Probes probes = Probes::checks);

}  // namespace hone
