#pragma once

#include "device/device.h"

namespace hone::emulator {

// A product step on host memory, with the operands and the result rounded as a GPU would round them.
void multiply(const Gemm& gemm, const Bindings& call);

}  // namespace hone::emulator
