#pragma once

#include "commands/doctor.h"

namespace hone {

// The findings of `doctor` for the hosts in `workers`, in their order.
std::vector<Finding> examine_hosts(const Settings& settings, bool needs_torch);

// One line on a GPU, or on an emulator.
std::string describe_device(const DeviceInfo& device);

}  // namespace hone
