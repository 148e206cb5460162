// What device code uses of <cuda.h>.
#pragma once

#include <hone/types.cuh>

#define CUDA_VERSION CUDART_VERSION

using CUtensorMap = hone::TensorMap;
