#pragma once

#include <vector>

#include "executor/planner.h"

namespace hone {

struct BufferLimit {
  size_t bytes = 0;
  bool read_only = false;
  Element scalar = Element::other;  // the type, if it is a scalar and not memory
};

// Runs a plan function and checks every step against the device's limits, the sizes of the buffers and the kernel's
// signature. Throws a bad_plan Fault that names the step.
Schedule make_schedule(const DeviceInfo& device, Planner& planner, const PlanRequest& request,
                       std::vector<BufferLimit> tensors);

// Those of the checks that depend on the card. Throws a bad_plan Fault.
void check_launch_fits(const Launch& launch, const KernelTraits& kernel, const DeviceInfo& device);

// The largest block of a kernel whose threads have that many registers.
int64_t most_threads(int64_t registers);

}  // namespace hone
