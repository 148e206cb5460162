#pragma once

#include "core/device_info.h"
#include "core/program.h"
#include "worker/fields/macro.h"

namespace hone {

HONE_FIELDS(KernelUsage, name, registers, spill_bytes, stack_bytes, shared_bytes, waits_for_previous_step)
HONE_FIELDS(CompiledKernel, usage, image, symbol, signature_symbol)
HONE_FIELDS(Program, images, kernels)
HONE_FIELDS(DeviceInfo, name, driver, emulated, capability, multiprocessors, shared_bytes, l2_bytes, memory_bytes,
            bytes_per_second, flops_per_second, driver_version)

}  // namespace hone
