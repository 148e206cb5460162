#pragma once

#include "support/files.h"
#include "worker/protocol.h"

namespace hone {

// Nsight Compute, in the toolkit or on PATH.
std::optional<fs::path> find_ncu();

constexpr std::string_view kCounterPermissionAdvice =
    "the driver does not let this user read them (ERR_NVGPUCTRPERM); an administrator can allow it with the nvidia "
    "module's option NVreg_RestrictProfilingToAdminUsers=0, and a container needs --cap-add=SYS_ADMIN";

// Answers in a worker of its own, under Nsight Compute.
Counters read_counters(Setup setup, const std::string& card, const CountersRequest& request);
Samples read_samples(Setup setup, const std::string& card, const SamplesRequest& request);

// Whether counters can be read on the first visible GPU. It tries, on a kernel of hone's own.
CounterAccess probe_counters();

// The tool's CSV as lines for a prompt. Empty if it holds no metric.
std::string describe_counters(std::string_view csv);

}  // namespace hone
