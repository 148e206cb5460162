#pragma once

#include <map>
#include <string_view>

#include "device/device.h"

namespace hone {

// The samples in Nsight Compute's page of one kernel's SASS, as CSV, by the offsets of their instructions.
std::map<int64_t, Hotspot> read_source_page(std::string_view csv);

}  // namespace hone
