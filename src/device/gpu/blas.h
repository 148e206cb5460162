#pragma once

#include "device/device.h"

namespace hone::gpu {

// Queues a product. cuBLAS loads on the first call.
void enqueue_gemm(const Gemm& gemm, const Bindings& call);

}  // namespace hone::gpu
